// What is known of each row. Its text reaches the page only as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function floats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Float32Array(bytes.buffer);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const points = floats(data.points);
const count = points.length / 2;
const leading = data.leading && floats(data.leading.pairs);
const idOf = (row) => (data.ids ? data.ids[row] : String(row + 1));
const valuesOf = (coloring) => (coloring.decoded ??= floats(coloring.values));
const whole = (number) => number.toLocaleString("en");
const short = (value) => (Number.isNaN(value) ? "unknown" : String(+value.toPrecision(Number.isInteger(value) ? 7 : 4)));

function describe(coloring, row) {
  const value = valuesOf(coloring)[row];
  return coloring.names?.[value] ?? short(value);
}

// The names and values to show for a row, with the column that the map is coloured by.
function factsOf(row, shown) {
  const colorings = new Set([...data.colorings, ...(shown ? [shown] : [])]);
  const facts = [...colorings].map((coloring) => [coloring.title, describe(coloring, row)]);
  for (let place = 0; place < (data.leading?.count ?? 0); place++) {
    const at = 2 * (row * data.leading.count + place);
    const name = data.leading.names[leading[at]];
    if (name !== undefined && name !== shown?.title) facts.push([name, short(leading[at + 1])]);
  }
  return facts;
}

const sheets = [];
const hasThumbnail = (row) => data.thumbnails && row % data.thumbnails.stride < data.thumbnails.sheets.length;
const thumbnailSize = (side) => {
  const { width, height } = data.thumbnails;
  return [width, height].map((length) => Math.ceil((side * length) / Math.max(width, height)));
};

// A sheet is decoded on first use, and `whenReady` is called once it can be drawn.
function drawThumbnail(pen, row, place, whenReady) {
  const { width, height, stride } = data.thumbnails;
  const sheet = (sheets[row % stride] ??= element("img", { src: data.thumbnails.sheets[row % stride] }));
  if (!sheet.complete) return sheet.addEventListener("load", whenReady);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(sheet, 0, Math.floor(row / stride) * height, width, height, ...place);
}

// The rows with this very id, or else those whose id holds the text.
function rowsMatching(text) {
  const [exact, partial, lower] = [[], [], text.toLowerCase()];
  for (let row = 0; text && row < count; row++) {
    const id = idOf(row);
    if (id === text) exact.push(row);
    else if (data.ids && id.toLowerCase().includes(lower)) partial.push(row);
  }
  return exact.length ? exact : partial;
}
