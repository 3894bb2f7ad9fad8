// The choice of colours, and its legend.
const colorings = [...data.colorings, ...data.columns];
const chosenColoring = () => colorings[byId("coloring").value];
const pack = (hex) => [1, 3, 5].reduce((color, at, part) => color | (parseInt(hex.slice(at, at + 2), 16) << (8 * part)), 0);

// In the file's order the last class would cover the others.
const shuffled = Int32Array.from({ length: count }, (_, row) => row);
for (let [last, state] = [count - 1, 1]; last > 0; last--) {
  state = (state * 48271) % 2147483647;
  const other = state % (last + 1);
  [shuffled[last], shuffled[other]] = [shuffled[other], shuffled[last]];
}

// The class that is shown alone, if any.
let only;

function recolor() {
  const [coloring, muted] = [chosenColoring(), pack(data.muted)];
  let colorOf = () => pack(data.plain);
  if (coloring?.names) {
    const palette = coloring.colors.map((hex, index) => (hex && (only ?? index) === index ? pack(hex) : muted));
    colorOf = (value) => palette[value] ?? muted;
  } else if (coloring) {
    const [palette, [low, high]] = [data.scale.map(pack), coloring.range];
    const last = palette.length - 1;
    colorOf = (value) => palette[Math.round(last * Math.min(1, Math.max(0, (value - low) / (high - low))))] ?? muted;
  }
  const values = coloring ? valuesOf(coloring) : shuffled;
  view.colors = Int32Array.from(values, colorOf);
  if (view.marked.length > MOST_RINGS) {
    const own = view.colors;
    view.colors = new Int32Array(count).fill(muted);
    view.marked.forEach((row) => (view.colors[row] = own[row]));
  }
  // Grey goes beneath, and on a scale high values go on top.
  const height = (row) => (view.colors[row] === muted ? -Infinity : coloring && !coloring.names ? values[row] : 0);
  view.order = shuffled.slice().sort((a, b) => height(a) - height(b) || 0);
  view.names = (coloring?.centres ?? []).filter(([name]) => only === undefined || name === coloring.names[only]);
  redraw();
}

function classEntries(coloring) {
  const sizes = coloring.names.map(() => 0);
  let others = 0;
  valuesOf(coloring).forEach((value) => (coloring.colors[value] ? sizes[value]++ : others++));
  const entry = (name, color, size) => {
    const swatch = element("i", { className: "swatch", style: `background: ${color}` });
    return element("button", {}, swatch, element("span", {}, name), element("small", {}, whole(size)));
  };
  const entries = coloring.names.flatMap((name, index) => {
    if (!coloring.colors[index]) return [];
    const button = entry(name, coloring.colors[index], sizes[index]);
    button.title = "Show only this";
    button.onclick = () => {
      const isAlone = button.getAttribute("aria-pressed") !== "true";
      entries.forEach((other) => other.setAttribute("aria-pressed", isAlone && other === button));
      only = isAlone ? index : undefined;
      recolor();
    };
    return [button];
  });
  const rest = entry(coloring.colors.includes(null) ? "others" : "unknown", data.muted, others);
  return others ? [...entries, Object.assign(rest, { disabled: true })] : entries;
}

function scaleEntries({ range: [low, high] }) {
  const ends = [high, (low + high) / 2, low].map((value) => element("span", {}, short(value)));
  const style = `background-image: linear-gradient(to top, ${data.scale})`;
  return [element("div", { className: "scale", style }, ...ends)];
}

function showColoring() {
  const coloring = chosenColoring();
  const entries = coloring ? [element("b", {}, coloring.title), ...(coloring.names ? classEntries : scaleEntries)(coloring)] : [];
  byId("legend").replaceChildren(...entries);
  only = undefined;
  recolor();
}

function offerColorings() {
  const options = colorings.map(({ title }, value) => element("option", { value }, title));
  const columns = options.splice(data.colorings.length);
  byId("coloring").append(...options, element("option", { value: -1 }, "nothing"));
  if (columns.length) byId("coloring").append(element("optgroup", { label: "Columns" }, ...columns));
  byId("coloring").onchange = showColoring;
  showColoring();
}
