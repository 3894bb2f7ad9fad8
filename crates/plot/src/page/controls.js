// Pointing, dragging, zooming and searching.
const tip = byId("tip");

function point(row) {
  if (row === view.pointed) return;
  view.pointed = row;
  tip.hidden = row < 0;
  redraw();
  if (row < 0) return;
  tip.replaceChildren(element("b", {}, data.ids ? idOf(row) : `row ${idOf(row)}`));
  if (hasThumbnail(row)) {
    const [width, height] = thumbnailSize(112);
    const picture = tip.appendChild(element("canvas", { width, height }));
    const paint = () => drawThumbnail(picture.getContext("2d"), row, [0, 0, width, height], paint);
    paint();
  }
  for (const fact of factsOf(row, chosenColoring())) {
    tip.append(element("div", {}, ...fact.map((text) => element("span", {}, text))));
  }
  const [x, y] = placeOf(row).map((length) => length / view.ratio);
  const left = x + 16 + tip.offsetWidth > canvas.clientWidth ? x - 16 - tip.offsetWidth : x + 16;
  tip.style.left = `${Math.max(0, left)}px`;
  tip.style.top = `${Math.max(0, Math.min(y + 12, canvas.clientHeight - tip.offsetHeight))}px`;
}

// A few rows get rings, and many keep their colour while the others turn grey. One alone is also described.
function mark(rows) {
  const changesColors = Math.max(rows.length, view.marked.length) > MOST_RINGS;
  view.marked = rows;
  if (changesColors) recolor();
  point(-1);
  const isOutside = (row) => placeOf(row).some((length, axis) => length < 0 || length > [canvas.width, canvas.height][axis]);
  if (rows.length === 1 && isOutside(rows[0])) [view.x, view.y] = points.subarray(2 * rows[0]);
  else if (rows.some(isOutside)) resetView();
  if (rows.length === 1) point(rows[0]);
  redraw();
}

const pointers = new Map();
const placeOfEvent = (event) => [event.offsetX * view.ratio, event.offsetY * view.ratio];
const thenMove = (move) => (event) => {
  point(-1);
  move(event);
};

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, placeOfEvent(event));
  point(rowAt(...placeOfEvent(event)));
};
canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
canvas.onpointerleave = (event) => event.pointerType === "mouse" && point(-1);
canvas.onpointermove = (event) => {
  const [before, now] = [pointers.get(event.pointerId), placeOfEvent(event)];
  if (!before) return point(rowAt(...now));
  point(-1);
  pointers.set(event.pointerId, now);
  const other = [...pointers.values()].find((place) => place !== now);
  if (!other) return pan(now[0] - before[0], now[1] - before[1]);
  const gap = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
  zoom(gap(now) / gap(before), ...other);
};
canvas.ondblclick = thenMove((event) => zoom(2, ...placeOfEvent(event)));
canvas.addEventListener("wheel", thenMove((event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), ...placeOfEvent(event));
}), { passive: false });
canvas.onkeydown = (event) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
  if ((!step && !factor) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  point(-1);
  if (step) pan(...step);
  else zoom(factor);
};

byId("zoom-in").onclick = thenMove(() => zoom(2));
byId("zoom-out").onclick = thenMove(() => zoom(0.5));
byId("reset").onclick = thenMove(resetView);
if (data.thumbnails && data.thumbnails.sheets.length < data.thumbnails.stride) {
  const share = Math.round((100 * data.thumbnails.sheets.length) / data.thumbnails.stride);
  byId("in-view").after(` To keep this page small, about ${share}% of them have a thumbnail.`);
}
if (!data.ids) byId("search").placeholder = "Find by row number";
byId("search").oninput = ({ target: { value } }) => {
  const rows = rowsMatching(value);
  byId("found").value = value && `${whole(rows.length)} found`;
  mark(rows);
};
for (const button of document.querySelectorAll("button.row")) {
  button.onclick = () => {
    byId("explorer").scrollIntoView();
    mark([Number(button.dataset.row)]);
  };
}

resize();
resetView();
offerColorings();
new ResizeObserver(resize).observe(canvas);
