// The map's window on the points, and its drawing. Points are blended straight into a buffer of pixels,
// which is fast for hundreds of thousands of them and needs no graphics card.
const canvas = byId("map");
const pen = canvas.getContext("2d");
const MOST_THUMBNAILS = 300;
const MOST_RINGS = 20;

// Lengths are in the canvas's own pixels. `colors` are packed as the buffer's are; `order` is that of drawing.
const view = { x: 0, y: 0, zoom: 1, ratio: 1, colors: null, order: null, names: [], marked: [], pointed: -1 };
const visible = { count: 0, rows: new Int32Array(count), x: new Float32Array(count), y: new Float32Array(count) };
let image = null;
let isQueued = false;

const bounds = [0, 1].map((axis) => {
  let [low, high] = [Infinity, -Infinity];
  for (let row = 0; row < count; row++) {
    low = Math.min(low, points[2 * row + axis]);
    high = Math.max(high, points[2 * row + axis]);
  }
  return { middle: (low + high) / 2, size: high - low || 1 };
});

const scale = () => 0.92 * view.zoom * Math.min(canvas.width / bounds[0].size, canvas.height / bounds[1].size);
const toCanvas = (x, y) => [canvas.width / 2 + (x - view.x) * scale(), canvas.height / 2 - (y - view.y) * scale()];
const placeOf = (row) => toCanvas(points[2 * row], points[2 * row + 1]);

function pan(across, down) {
  view.x -= across / scale();
  view.y += down / scale();
  redraw();
}

// Keeps what is at (x, y) there.
function zoom(factor, x = canvas.width / 2, y = canvas.height / 2) {
  pan(canvas.width / 2 - x, canvas.height / 2 - y);
  view.zoom = Math.min(Math.max(view.zoom * factor, 0.5), 1e5);
  pan(x - canvas.width / 2, y - canvas.height / 2);
}

function resetView() {
  Object.assign(view, { x: bounds[0].middle, y: bounds[1].middle, zoom: 1 });
  redraw();
}

function resize() {
  view.ratio = Math.min(devicePixelRatio, 2);
  canvas.width = Math.max(1, canvas.clientWidth * view.ratio);
  canvas.height = Math.max(1, canvas.clientHeight * view.ratio);
  image = pen.createImageData(canvas.width, canvas.height);
  redraw();
}

function redraw() {
  if (!isQueued) requestAnimationFrame(draw);
  isQueued = true;
}

function draw() {
  isQueued = false;
  findVisible();
  drawDots();
  const showsThumbnails = data.thumbnails && visible.count <= MOST_THUMBNAILS && view.zoom > 1.5;
  if (showsThumbnails) drawThumbnails();
  else drawNames();
  if (view.marked.length <= MOST_RINGS) view.marked.forEach((row) => drawRing(row, "#d55e00"));
  if (view.pointed >= 0) drawRing(view.pointed, "#1d232a");
  byId("in-view").value = `${whole(visible.count)} of ${whole(count)} rows are in view.`;
}

function findVisible() {
  const [factor, { width, height }, { order, x: centreX, y: centreY }] = [scale(), canvas, view];
  let found = 0;
  for (let place = 0; place < count; place++) {
    const row = order[place];
    const x = width / 2 + (points[2 * row] - centreX) * factor;
    const y = height / 2 - (points[2 * row + 1] - centreY) * factor;
    if (x < 0 || y < 0 || x >= width || y >= height) continue;
    visible.rows[found] = row;
    visible.x[found] = x;
    visible.y[found++] = y;
  }
  visible.count = found;
}

// The offsets in the buffer of a dot's pixels, and how much of each it covers, out of 256.
function stamp(radius) {
  const [reach, offsets, shares] = [Math.ceil(radius - 0.4), [], []];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const share = Math.round(215 * Math.min(1, radius + 0.5 - Math.hypot(x, y)));
      if (share < 20) continue;
      offsets.push(y * canvas.width + x);
      shares.push(share);
    }
  }
  return [reach, Int32Array.from(offsets), Int32Array.from(shares)];
}

function drawDots() {
  const pixels = new Int32Array(image.data.buffer).fill(-1);
  const [reach, offsets, shares] = stamp(view.ratio * Math.min(5, Math.max(0.6, 24 / visible.count ** 0.29)));
  const [{ width }, { colors }, { rows, x, y }] = [canvas, view, visible];
  for (let index = 0; index < visible.count; index++) {
    // A dot across the edge would show on the far side.
    if (x[index] < reach || x[index] >= width - reach) continue;
    const centre = (y[index] | 0) * width + (x[index] | 0);
    const outer = colors[rows[index]] & 0xff00ff;
    const green = colors[rows[index]] & 0xff00;
    for (let part = 0; part < offsets.length; part++) {
      const at = centre + offsets[part];
      if (at < 0 || at >= pixels.length) continue;
      const share = shares[part];
      const under = pixels[at];
      const mixedOuter = (Math.imul(under & 0xff00ff, 256 - share) + Math.imul(outer, share)) >>> 8;
      const mixedGreen = (Math.imul(under & 0xff00, 256 - share) + Math.imul(green, share)) >>> 8;
      pixels[at] = 0xff000000 | (mixedOuter & 0xff00ff) | (mixedGreen & 0xff00);
    }
  }
  pen.putImageData(image, 0, 0);
}

function drawThumbnails() {
  const [[width, height], edge] = [thumbnailSize(28 * view.ratio), 2 * view.ratio];
  visible.rows.subarray(0, visible.count).filter(hasThumbnail).forEach((row) => {
    const [[x, y], color] = [placeOf(row), view.colors[row]];
    const [left, top] = [Math.round(x - width / 2), Math.round(y - height / 2)];
    pen.fillStyle = `rgb(${color & 255} ${(color >> 8) & 255} ${color >> 16})`;
    pen.fillRect(left - edge, top - edge, width + 2 * edge, height + 2 * edge);
    drawThumbnail(pen, row, [left, top, width, height], redraw);
  });
}

// A name that would cover another is left out.
function drawNames() {
  const [size, taken] = [14 * view.ratio, []];
  Object.assign(pen, { font: `600 ${size}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { lineJoin: "round", lineWidth: size / 3, strokeStyle: "white", fillStyle: "#1d232a" });
  for (const [name, centre, radius] of view.names) {
    const text = name.length > 28 ? `${name.slice(0, 27)}…` : name;
    const [[x, middle], half] = [toCanvas(...centre), pen.measureText(text).width / 2 + 2];
    // The name of a small class goes above it, or it would hide the class.
    const y = radius * scale() < size / 2 ? middle - 2 * radius * scale() - size : middle;
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < size)) continue;
    taken.push({ x, y, half });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}

function drawRing(row, color) {
  pen.beginPath();
  pen.arc(...placeOf(row), 7 * view.ratio, 0, 2 * Math.PI);
  for (const [strokeStyle, width] of [["white", 4], [color, 2]]) {
    Object.assign(pen, { strokeStyle, lineWidth: width * view.ratio }).stroke();
  }
}

// The row nearest to a place on the canvas, or -1 if none is close.
function rowAt(x, y) {
  let [nearest, least] = [-1, (16 * view.ratio) ** 2];
  for (let index = 0; index < visible.count; index++) {
    const distance = (visible.x[index] - x) ** 2 + (visible.y[index] - y) ** 2;
    if (distance <= least) [nearest, least] = [visible.rows[index], distance];
  }
  return nearest;
}
