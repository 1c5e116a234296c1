// The report's own charts and lists, drawn from the JSON in the page.

const data = JSON.parse(byId("data").textContent);
const several = data.scales.length > 1;
const positionLabel = data.ordered ? "Position in the questionnaire" : "Column (the order of presentation is unknown)";
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function scatter(host, xs, ys, { diagonal, ...layout }) {
  const drawn = (flag) => [...xs.keys()].filter((i) => data.dots.suspect[i] === flag && xs[i] != null && ys[i] != null);
  const [low, high] = layout.x.range;
  chart(host, {
    ...layout,
    keys: [["not suspect", dot(14, 6)], ["suspect", cross(14, 6)]],
    marks: (x, y) => [
      diagonal && segment(x(low), y(low), x(high), y(high), PALE),
      drawn(0).map((i) => dot(x(xs[i]), y(ys[i]), 2.3, 0.45)),
      drawn(1).map((i) => cross(x(xs[i]), y(ys[i]), 2.8)),
    ],
  });
}

function drawDots() {
  const t = byId("dots-scale").selectedIndex, host = byId("dots"), robust = `Robust score (${data.robust})`;
  const xs = data.dots.classical[t], ys = data.dots.robust[t], range = extent([...xs, ...ys], 0.2);
  scatter(host, xs, ys, {
    diagonal: true, height: Math.min(Math.max(host.clientWidth * 0.95, 260), 470),
    x: { range, label: `Classical score (${data.classical})` }, y: { range, label: robust },
  });
  for (const [name, label, values] of data.charted) {
    scatter(byId(`by-${name}`), ys, values, {
      height: 300,
      x: { range: extent(ys, 0.2), label: several ? `${robust}, ${clipped(data.scales[t], 20)}` : robust },
      y: { range: extent(values, 0.1), label },
    });
  }
}

const shareAxis = (label, shares) =>
  ({ range: [0, 1.1 * Math.max(0.02, ...shares)], label, leastStep: 0.01, format: (tick) => percent(tick) });

function drawRows() {
  if (!data.byRow.length) return;
  const last = data.byRow.at(-1)[1], { chance } = data;
  chart(byId("by-row"), {
    height: 160,
    x: { range: [0, last], label: "Row", format: (tick) => tick.toLocaleString("en-US", { notation: last < 1e4 ? "standard" : "compact" }) },
    y: shareAxis("Suspect", [chance ?? 0, ...data.byRow.map((part) => part[2])]),
    keys: chance ? [["what chance may flag", segment(0, 6, 28, 6, GREY, 1.5, "5 3")]] : [],
    marks: (x, y) => [
      data.byRow.map(([first, end, share]) =>
        titled(box(x(first - 1) + 1, y(share), x(end) - 1, y(0), ORANGE), `Rows ${whole(first)} to ${whole(end)}: ${percent(share, 1)}`)),
      chance && segment(x(0), y(chance), x(last), y(chance), GREY, 1.5, "5 3"),
    ],
  });
}

function drawLapses() {
  if (!data.lapses.length) return;
  const xs = data.lapses.map((point) => point[0]), shares = data.lapses.map((point) => point[1]);
  lineChart(byId("lapses"), {
    xs, series: [shares], names: [], height: 250,
    x: { range: extent(xs, 0.5), label: positionLabel, leastStep: 1 }, y: shareAxis("Inattentive answers", shares),
  });
}

function drawInformation() {
  const picker = byId("information-scale");
  const chosen = picker.hidden ? [...data.information.keys()] : [picker.selectedIndex];
  const series = chosen.map((t) => data.information[t]);
  lineChart(byId("information"), {
    xs: data.theta, series, names: chosen.map((t) => data.scales[t]), height: chosen.length > 1 ? 230 : 250,
    x: { label: "Trait" }, y: { range: [0, 1.08 * Math.max(0.1, ...series.flat())], label: "Information" },
  });
}

// Respondents

function unpack(text, width = 1) {
  if (text == null) return null;
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return width === 1 ? bytes : Array.from({ length: bytes.length / 2 }, (_, k) => bytes[2 * k] + 256 * bytes[2 * k + 1]);
}

function answersOf({ answers }) {
  const [expected, weight, unscored] = [answers.expected, answers.weight, answers.unscored].map((text) => unpack(text));
  const [items, places, tenths] = [answers.item, answers.place, answers.tenths].map((text) => unpack(text, 2));
  return Array.from(unpack(answers.ticked), (ticked, k) => {
    const item = data.people.items[items ? items[k] : k], option = item.options[ticked];
    return {
      item, option,
      position: (places ? places[k] : k) + 1,
      level: item.key ? +item.key.includes(option) : ticked / (item.options.length - 1),
      expected: unscored?.[k] ? null : expected[k] / 255,
      weight: weight[k] / 255,
      discounted: weight[k] / 255 < data.discounted,
      seconds: tenths?.[k] ? tenths[k] / 10 : null,
    };
  });
}

function expectation({ item, expected }) {
  if (expected == null) return "–";
  if (item.key) return `${percent(expected)} right`;
  const top = item.options.length - 1, at = expected * top, codes = item.options.map(Number);
  if (!codes.every(Number.isFinite)) return `near ${item.options[Math.round(at)]}`;
  const below = Math.min(Math.floor(at), top - 1);
  return fixed(codes[below] + (at - below) * (codes[below + 1] - codes[below]), top > 1 ? 1 : 2);
}

function drawAnswers(host, timeHost, person, answers) {
  const levels = data.people.levels.map((name) => clipped(name, host.clientWidth < 500 ? 8 : 18));
  const every = Math.ceil(levels.length / 11), left = marginFor([...levels, timeHost ? "×10" : ""]);
  const x = { range: extent(answers.map((answer) => answer.position), 0.8), label: positionLabel, leastStep: 1 };
  const r = Math.min(Math.max((host.clientWidth - left) / answers.length / 2.4, 1.6), 4);
  const mark = (answer, ...at) => (answer.discounted ? cross(...at, r + 0.5) : dot(...at, r));
  chart(host, {
    height: 240, left, x,
    y: {
      range: [-0.07, 1.07], label: "Answer",
      ticks: levels.map((_, k) => k / (levels.length - 1)), format: (_, k) => (k % every ? "" : levels[k]),
    },
    keys: [
      ["answer", dot(14, 6)], ["discounted answer", cross(14, 6)],
      ...(answers.some((a) => a.expected != null) ? [["expected", segment(9, 6, 19, 6, GREY, 2)]] : []),
      ...(person.lapse ? [["likely lapse", box(2, 0, 26, 12, WASH)]] : []),
    ],
    marks: (toX, toY) => [
      person.lapse && box(toX(Math.max(person.lapse[0] - 0.5, x.range[0])), toY(1.07), toX(person.lapse[1] + 0.5), toY(-0.07), WASH),
      answers.map((a) => titled(svg("g", {},
        a.expected != null && segment(toX(a.position), toY(a.expected), toX(a.position), toY(a.level), PALE),
        a.expected != null && segment(toX(a.position) - r, toY(a.expected), toX(a.position) + r, toY(a.expected), GREY, 2),
        mark(a, toX(a.position), toY(a.level)),
      ), `${a.item.name}: answered ${a.option}, expected ${expectation(a)}, weight ${fixed(a.weight)}`)),
    ],
  });
  if (!timeHost) return;
  const timed = answers.filter((a) => a.seconds && a.item.usual), ratio = (a) => Math.log10(a.seconds / a.item.usual);
  const range = extent([-1, 1, ...timed.map(ratio)], 0.15);
  chart(timeHost, {
    height: 170, left, x,
    y: { range, label: "Time taken", ticks: roundTicks(range, 6, 1), format: (tick) => `${tick < 0 ? "÷" : "×"}${10 ** Math.abs(tick)}` },
    marks: (toX, toY) => [
      segment(toX(x.range[0]), toY(0), toX(x.range[1]), toY(0), GREY),
      timed.map((a) => titled(mark(a, toX(a.position), toY(ratio(a))), `${a.item.name}: ${a.seconds} s, usually ${fixed(a.item.usual, 1)} s`)),
    ],
  });
}

function scoreTable(person) {
  const range = extent([...person.classical, ...person.robust].flatMap((score) => score.slice(0, 3)), 0.2);
  const [low, high] = [Math.max(Math.min(range[0], -2), -8), Math.min(Math.max(range[1], 2), 8)];
  const x = (value) => 5 + (190 * (Math.min(Math.max(value, low), high) - low)) / (high - low);
  const words = ([theta, lower, upper, status]) => [
    html("b", {}, theta == null ? "blank" : fixed(theta)), " ",
    lower != null && html("span", { style: "white-space: nowrap" }, `(${fixed(lower)} to ${fixed(upper)})`),
    status && html("span", { class: "note" }, ` ${status}`),
  ];
  const bar = ([theta, lower, upper], y, colour, mark) =>
    (theta == null ? [] : [segment(x(lower ?? low), y, x(upper ?? high), y, colour, 1.5), mark(x(theta), y)]);
  const ring = (cx, cy) => svg("circle", { cx, cy, r: 3.2, fill: "#fff", stroke: GREY, "stroke-width": 1.5 });
  const rows = data.scales.map((scale, t) => [scale, words(person.classical[t]), words(person.robust[t]),
    svg("svg", { width: 200, height: 24, class: "optional", "aria-hidden": true }, segment(x(0), 0, x(0), 24, PALE),
      bar(person.classical[t], 7, GREY, ring), bar(person.robust[t], 17, BLUE, (...at) => dot(...at, 3.5)))]);
  const key = html("span", { class: "optional" }, "○ classical  ● robust");
  return table(["Scale", `Classical (${data.classical})`, `Robust (${data.robust})`, key], rows, 4);
}

function answerTable(answers) {
  const timed = answers.some((answer) => answer.seconds);
  const rows = answers.map((a) => [
    `${a.position}. ${a.item.name}${a.item.reversed ? " (reversed)" : ""}`,
    a.item.key ? `${a.option} (${a.level ? "right" : `key: ${a.item.key.join(" or ")}`})` : a.option,
    expectation(a), fixed(a.weight), ...(timed ? [fixed(a.seconds, 1), fixed(a.item.usual, 1)] : []),
  ]);
  const headings = ["Item", "Answer", "Expected", "Weight", ...(timed ? ["Seconds", "Usual"] : [])];
  return table(headings, rows, 1, (i) => (answers[i].discounted ? "discounted" : ""));
}

function statisticTable({ statistics }) {
  const shown = (name, value) => {
    if (typeof value !== "number") return value ?? "–";
    return name.endsWith("_p") ? pValue(value) : Number.isInteger(value) ? whole(value) : fixed(value, 3);
  };
  return table(["Column of robirt screen", "Value"], data.people.statistics.map((name, k) => [name, shown(name, statistics[k])]));
}

function showPerson(person, body) {
  const answers = answersOf(person), nDiscounted = answers.filter((answer) => answer.discounted).length;
  const host = html("div"), timeHost = answers.some((a) => a.seconds && a.item.usual) ? html("div") : null;
  const evidence = person.p == null || person.byRule ? "" : ` (p ${person.p < 0.0001 ? "< 0.0001" : `= ${pValue(person.p)}`})`;
  const verdict = person.suspect
    ? [html("span", { class: "badge" }, "Suspect"), ` ${sentence(person.reason)}${evidence}.`]
    : [`Not suspect${evidence}. `, person.reason && `${sentence(person.reason)}.`];
  const lapse = person.lapse ? ` The likeliest lapse runs from position ${person.lapse[0]} to ${person.lapse[1]}.` : "";
  const blank = answers.some((a) => a.expected == null) ? " Where the score is blank, no answer is expected." : "";
  fill(body, {}, [
    html("p", {}, verdict),
    html("h3", {}, "Answers against what was expected"), host,
    html("p", { class: "note" }, `Row ${whole(person.row)} of the data. Expected answers follow from the robust score, which gives less than half weight to ${whole(nDiscounted)} of ${whole(answers.length)} answers.${blank}${lapse}`),
    timeHost && [html("h3", {}, "Times, against each item’s usual time"), timeHost],
    html("h3", {}, `Scores, with ${+(100 * data.level).toFixed(2)}% intervals`), scoreTable(person),
    html("details", {}, html("summary", {}, "Every answer"), answerTable(answers)),
    html("details", {}, html("summary", {}, "The screen’s statistics"), statisticTable(person)),
  ]);
  return { title: `Respondent ${person.id}`, draw: () => answers.length && drawAnswers(host, timeHost, person, answers) };
}

function listPeople() {
  const { rows, grounds } = data.people;
  for (const person of rows) {
    const changes = person.robust.map(([theta], t) => (theta == null || person.classical[t][0] == null ? null : theta - person.classical[t][0]));
    const blank = person.robust.findIndex((score) => score[3] === "uninformative");
    person.scale = blank >= 0 ? blank : changes.reduce((best, change, t) => (Math.abs(change) > Math.abs(changes[best]) ? t : best), 0);
    person.blank = blank >= 0;
    person.change = changes[person.scale];
  }
  const score = (heading, kind) => {
    const value = (row) => row[kind][row.scale][0];
    return { heading, style: "optional", value, cell: (row) => (value(row) == null ? "blank" : fixed(value(row))) };
  };
  const used = [...new Set(rows.filter((row) => row.suspect).map((row) => row.ground))];
  list(byId("people"), {
    rows, show: showPerson, pageSize: 15, sortedBy: 2,
    searchText: (row) => `${row.id}\n${row.reason}\n${grounds[row.ground] ?? ""}`,
    filters: [
      ["Everyone listed", () => true], ["Suspect", (row) => row.suspect], ["Not suspect", (row) => !row.suspect],
      ...(rows.some((row) => row.blank) ? [["With a blank score", (row) => row.blank]] : []),
      ...used.map((ground) => [grounds[ground], (row) => row.ground === ground]),
    ],
    columns: [
      { heading: "Id", style: "text", value: (row) => row.id, cell: (row) => row.id },
      {
        heading: "Evidence", style: "text wide", value: (row) => row.reason || null,
        cell: (row) => (row.suspect ? [html("span", { class: "badge" }, "Suspect"), ` ${row.reason}`] : row.reason || "not suspect"),
      },
      { heading: "p", style: "optional", value: (row) => row.p, cell: (row) => (row.byRule ? "by rule" : pValue(row.p)) },
      several && { heading: "Scale", style: "text optional", value: (row) => data.scales[row.scale] },
      score("Classical", "classical"), score("Robust", "robust"),
      {
        heading: "Change", descending: true, value: (row) => (row.change == null ? null : Math.abs(row.change)),
        cell: (row) => (row.change >= 0.005 ? "+" : "") + fixed(row.change),
      },
    ].filter(Boolean),
  });
}

// Items

function showItem(item, body) {
  const host = html("div"), { parameters } = data.items;
  const values = parameters.flatMap((name, k) => (item.parameters[k] == null ? [] : `${name} = ${fixed(item.parameters[k])}`));
  fill(body, {}, [
    html("p", {}, [several && data.scales[item.scale], item.model, values.join(", "), `${whole(item.answers)} answers`].filter(Boolean).join(" · ")),
    item.note && html("p", { class: "caution" }, sentence(item.note)),
    html("h3", {}, "The chance of each answer"),
    item.curves ? host : html("p", {}, "The curves of this item were left out to keep the page small."),
  ]);
  const draw = () => item.curves && lineChart(host, {
    xs: data.theta, names: item.curves[0], series: item.curves[1].map((p) => p.map((value) => value / 1000)), height: 320,
    x: { label: "Trait" }, y: { range: [0, 1.02], label: "Probability" },
  });
  return { title: `Item ${item.name}`, draw };
}

function listItems() {
  const { fields, parameters, curves } = data.items;
  const rows = data.items.rows.map((row, k) => ({ ...Object.fromEntries(fields.map((name, f) => [name, row[f]])), curves: curves[k] }));
  const measure = (heading, name, format, descending = true) =>
    rows.some((row) => row[name] != null) && { heading, descending, value: (row) => row[name], cell: (row) => format(row[name]) };
  const parameter = (heading, k) =>
    ({ heading, style: k > 1 ? "optional" : "", value: (row) => row.parameters[k], cell: (row) => fixed(row.parameters[k]) });
  const isReversed = (row) => row.model.includes("reversed");
  list(byId("item-list"), {
    rows, show: showItem, pageSize: 12,
    searchText: (row) => `${row.name}\n${row.note}\n${row.model}`,
    filters: [
      ["All items listed", () => true], ["With a note", (row) => row.note],
      ...(rows.some(isReversed) ? [["Reversed", isReversed]] : []),
      ...(several ? data.scales.map((scale, t) => [`Scale ${clipped(scale, 30)}`, (row) => row.scale === t]) : []),
    ],
    columns: [
      { heading: "Item", style: "text", value: (row) => row.name, cell: (row) => row.name },
      several && { heading: "Scale", style: "text optional", value: (row) => data.scales[row.scale] },
      ...parameters.slice(0, 10).map(parameter),
      measure("Infit", "infit", fixed), measure("Outfit", "outfit", fixed), measure("S-X² p", "fitP", pValue, false),
      measure("Inattentive answers", "discounted", (share) => percent(share, 1)),
      measure("Reversal missed", "missed", (share) => percent(share, 1)),
      rows.some((row) => row.note) && { heading: "Note", style: "text wide", value: (row) => row.note || null },
    ].filter(Boolean),
  });
}

byId("copy").onclick = async ({ target }) => {
  getSelection().selectAllChildren(byId("paragraph"));
  try {
    await navigator.clipboard.writeText(byId("paragraph").innerText);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected: now copy it";
  }
};

for (const [id, draw] of [["dots-scale", drawDots], ["information-scale", drawInformation]]) {
  byId(id).append(...data.information.map((_, t) => html("option", {}, data.scales[t])));
  byId(id).onchange = draw;
}
let drawnWidth = 0;
function drawCharts() {
  if (drawnWidth === (drawnWidth = document.body.clientWidth)) return;
  for (const draw of [drawDots, drawRows, drawLapses, drawInformation, redrawDetail]) draw();
}
listPeople();
listItems();
drawCharts();
addEventListener("resize", drawCharts);
