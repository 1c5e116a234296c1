// Elements and SVG charts. Text always enters as text nodes, never as markup.

const BLUE = "#0072b2", ORANGE = "#d55e00", GREY = "#566170", PALE = "#d1d5db";
const COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const DASHES = ["none", "7 3", "8 3 2 3", "2 3", "12 3 2 3 2 3", "14 5"];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const fixed = (value, digits = 2) =>
  value == null ? "–" : (+value.toFixed(digits) + 0).toFixed(digits).replace("-", "−");
const whole = (value) => value.toLocaleString("en-US");
const percent = (share, digits = 0) => (share == null ? "–" : `${fixed(100 * share, digits)}%`);
const pValue = (p) => (p == null ? "–" : p < 0.0001 ? "<0.0001" : fixed(p, 4));
const signed = (value) => (value >= 0.005 ? "+" : "") + fixed(value);
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function extent(values, margin = 0) {
  let low = Infinity, high = -Infinity;
  for (const value of values) {
    if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return low > high ? [-1, 1] : [low - margin, high + margin];
}

function roundTicks([low, high], most, leastStep = 0) {
  const rough = Math.max((high - low) / most, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const ticks = [];
  for (let k = Math.ceil(low / step); k * step <= high + 1e-9; k++) ticks.push(+(k * step).toPrecision(9));
  return ticks;
}

// Marks take pixels, so that a legend can draw the same ones.
const dot = (x, y, r = 3, opacity = 1) => svg("circle", { cx: x, cy: y, r, fill: BLUE, opacity });
const ring = (cx, cy, r = 3.2) => svg("circle", { cx, cy, r, fill: "#fff", stroke: GREY, "stroke-width": 1.5 });
const cross = (x, y, r = 3.5) =>
  svg("path", { d: `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`, stroke: ORANGE, "stroke-width": 1.7 });
const segment = (x1, y1, x2, y2, stroke, width = 1, dashes = "none") =>
  svg("line", { x1, y1, x2, y2, stroke, "stroke-width": width, "stroke-dasharray": dashes });
const box = (x1, y1, x2, y2, colour) =>
  svg("rect", { x: x1, y: y1, width: Math.max(x2 - x1, 0), height: Math.max(y2 - y1, 0), fill: colour });
const curve = (points, k) =>
  svg("polyline", {
    points: points.join(" "), fill: "none", "stroke-width": 2, "stroke-linejoin": "round",
    stroke: COLOURS[k % COLOURS.length], "stroke-dasharray": DASHES[k % DASHES.length],
  });
const titled = (mark, text) => fill(mark, {}, [svg("title", {}, text)]);

function legend(entries) {
  const key = ([label, mark]) => html("span", {}, svg("svg", { width: 28, height: 12, "aria-hidden": true }, mark), label);
  return html("div", { class: "legend" }, entries.map(key));
}

// An axis is {range, label, format?, ticks?, leastStep?}. `marks(x, y)` gets the maps to pixels.
function chart(host, { height, x, y, marks, keys = [], left, top = 8 }) {
  const width = Math.max(host.clientWidth, 240), bottom = height - (x.label ? 40 : 22), right = width - 14;
  const ticksOf = (axis, room) => (axis.ticks ?? roundTicks(axis.range, room, axis.leastStep))
    .map((tick, k) => [tick, axis.format ? axis.format(tick, k) : whole(tick).replace("-", "−")]);
  const yTicks = ticksOf(y, height / 50);
  left ??= marginFor(yTicks.map(([, label]) => label));
  const scale = ([low, high], from, to) => (value) => +(from + ((value - low) / (high - low)) * (to - from)).toFixed(1);
  const toX = scale(x.range, left, right), toY = scale(y.range, bottom, top);
  const text = (at, anchor, content) => svg("text", { ...at, "text-anchor": anchor }, content);
  const picture = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${y.label} by ${x.label}` });
  for (const [tick, label] of yTicks) {
    picture.append(segment(left, toY(tick), right, toY(tick), "#eceef1"), text({ x: left - 6, y: toY(tick) + 4 }, "end", label));
  }
  for (const [tick, label] of ticksOf(x, width / 75)) {
    picture.append(segment(toX(tick), bottom, toX(tick), bottom + 4, GREY), text({ x: toX(tick), y: bottom + 17 }, "middle", label));
  }
  picture.append(
    text({ x: (left + right) / 2, y: height - 4 }, "middle", x.label),
    text({ transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }, "middle", y.label),
  );
  for (const mark of marks(toX, toY).flat()) if (mark) picture.append(mark);
  picture.append(segment(left, bottom, right, bottom, GREY));
  host.replaceChildren(legend(keys), picture);
}

const marginFor = (labels) => 30 + 7.5 * Math.max(2, ...labels.map((label) => label.length));

function lineChart(host, { xs, series, names, x, y, height }) {
  chart(host, {
    height, x: { range: extent(xs), ...x }, y,
    keys: names.length > 1 ? names.map((name, k) => [name, curve([[0, 6], [28, 6]], k)]) : [],
    marks: (toX, toY) => series.map((values, k) => curve(values.map((value, i) => [toX(xs[i]), toY(value)]), k)),
  });
}
