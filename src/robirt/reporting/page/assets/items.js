// The list of items, and each one's evidence.

const items = data.items.rows.map((row, k) =>
  ({ ...Object.fromEntries(data.items.fields.map((name, f) => [name, row[f]])), evidence: data.items.evidence[k] }));
const itemByKey = keyed(items, (item) => item.name, (item) => item.index + 1);
const itemByIndex = new Map(items.map((item) => [item.index, item]));
const itemLink = (index, name) => (itemByIndex.has(index) ? link({ item: itemByIndex.get(index).key }, name) : name);
const levelAxis = ({ level }) => ({ range: extent(level, 0.3), label: `${terms.trait}, by the other items` });

function drawObserved(host, { names, observed }) {
  const { level, n, mean, expected, se } = observed, top = names.length - 1, isShare = top === 1 && data.isExam;
  chart(host, {
    height: 280, x: levelAxis(observed),
    y: isShare ? { range: [0, 1], label: "Right", format: (tick) => percent(tick) }
      : { range: [0, top], label: "Mean answer", ticks: roundTicks([0, top], 7, 1), format: (tick) => clipped(names[tick], 10) },
    keys: [["observed", cross(14, 6)], ["expected, with its 95% range", curve([[0, 6], [28, 6]], 0)]],
    marks: (x, y) => [
      level.map((at, g) => segment(x(at), y(Math.max(expected[g] - 1.96 * se[g], 0)), x(at), y(Math.min(expected[g] + 1.96 * se[g], top)), "#bcdcee", 6)),
      curve(level.map((at, g) => [x(at), y(expected[g])]), 0),
      level.map((at, g) => titled(cross(x(at), y(mean[g]), 4), `${counted(n[g], terms.person)}: ${fixed(mean[g])}, expected ${fixed(expected[g])}`)),
    ],
  });
}

function drawOptions(host, { observed }) {
  const line = (points, k) => fill(curve(points, k), { "stroke-width": observed.options[k][1] ? 4 : 2 }, []);
  chart(host, {
    height: 280, x: levelAxis(observed), y: { range: [0, 1], label: "Choose it", format: (tick) => percent(tick) },
    keys: observed.options.map(([option, isKey], k) => [isKey ? `${option} (the key)` : option, line([[0, 6], [28, 6]], k)]),
    marks: (x, y) => observed.options.map(([, , shares], k) => line(shares.map((share, g) => [x(observed.level[g]), y(share)]), k)),
  });
}

function optionTable(options) {
  const rows = options.map(([option, points, share, pull, ...thirds]) =>
    [points ? `${option} (the key)` : option, percent(share), fixed(pull), ...thirds.map((third) => percent(third))]);
  return [table(["Option", "Chosen by", "Correlation with the rest", "Lowest third", "Middle", "Highest third"], rows),
    html("p", { class: "note" }, "The thirds go by the score with this item in it, so they differ more than the curves do.")];
}

function showItem(item, body) {
  const { evidence } = item, observed = evidence?.observed;
  const [fit, options, curves] = ["observed", "options", "curves"].map((name) => html("div", { id: `item-${name}` }));
  const values = data.items.parameters.flatMap((name, k) => (item.parameters[k] == null ? [] : `${name} = ${fixed(item.parameters[k])}`));
  const basis = `From the ${terms.person}s who are not ${terms.suspect}, in groups of about equal size.`;
  fill(body, {}, [
    html("p", {}, [several && data.scales[item.scale], item.model, values.join(", "), counted(item.answers, "answer")].filter(Boolean).join(" · ")),
    item.note && html("p", { class: "caution" }, sentence(item.note)),
    !evidence && html("p", {}, "The charts of this item were left out to keep the page small."),
    observed?.options && [html("h3", {}, "Who chooses each option"), options, html("p", { class: "note" }, `A right option rises from left to right. ${basis}`)],
    evidence?.options && optionTable(evidence.options),
    observed && [html("h3", {}, "Observed against expected answers"), fit,
      html("p", { class: "note" }, `${basis} If the item fits, about one cross in twenty lies outside its range.`)],
    evidence && !observed && html("p", { class: "note" }, "There are too few answers to set the observed beside the expected."),
    evidence && [html("h3", {}, "The chance of each answer, by the model"), curves],
  ]);
  const drawDif = showDif(item, body);
  function draw() {
    drawDif();
    if (observed) drawObserved(fit, evidence);
    if (observed?.options) drawOptions(options, evidence);
    if (evidence) lineChart(curves, {
      xs: data.theta, names: evidence.names, series: evidence.curves.map((p) => p.map((value) => value / 1000)), height: 260,
      x: { label: terms.trait }, y: { range: [0, 1.02], label: "Probability" },
    });
  }
  return { title: /^item/i.test(item.name) ? item.name : `Item ${item.name}`, draw };
}

function listItems() {
  const { parameters } = data.items, share = (value) => percent(value, 1);
  const measures = [
    ["Right", "right", (value) => percent(value), "difficulty"], ["Item-rest r", "itemRest", fixed, "item_rest"],
    ["Infit", "infit", fixed, "infit"], ["Outfit", "outfit", fixed, "outfit"], ["S-X² p", "fitP", pValue, "s_x2_p"],
    [terms.lapsed, "discounted", share, "discounted"], ["Reversal missed", "missed", share, "reversal_missed"],
  ].filter(([, name]) => items.some((row) => (name === "discounted" ? row[name] >= 0.0005 : row[name] != null)));
  const isReversed = (row) => row.model.includes("reversed");
  for (const name of document.querySelectorAll("[data-item]")) name.replaceChildren(itemLink(+name.dataset.item, name.textContent));
  return list(byId("item-list"), {
    rows: items, opens: "item", name: (row) => row.name, pageSize: 12,
    searchText: (row) => `${row.name}\n${row.note}\n${row.model}`,
    filters: [
      ["All items listed", () => true], ["With a note", (row) => row.note],
      ...(items.some(isReversed) ? [["Reversed", isReversed]] : []),
      ...(several ? data.scales.map((scale, t) => [`Scale ${scale}`, (row) => row.scale === t]) : []),
    ],
    columns: [
      { heading: "Item", style: "text", value: (row) => row.name },
      several && { heading: "Scale", style: "text optional", value: (row) => data.scales[row.scale] },
      ...parameters.slice(0, 10).map((heading, k) =>
        ({ heading, style: k ? "optional" : "", value: (row) => row.parameters[k], cell: (row) => fixed(row.parameters[k]) })),
      ...measures.map(([heading, name, format]) =>
        ({ heading, style: name === "itemRest" ? "" : "optional", descending: name !== "fitP", value: (row) => row[name], cell: (row) => format(row[name]) })),
      items.some((row) => row.note) && { heading: "Note", style: "text wide", value: (row) => row.note || null },
    ].filter(Boolean),
    exported: [
      ["item", (row) => row.name], ["scale", (row) => data.scales[row.scale]], ["n", (row) => row.answers],
      ...parameters.map((name, k) => [name, (row) => row.parameters[k]]),
      ...measures.map(([, name, , heading]) => [heading, (row) => row[name]]), ["note", (row) => row.note],
    ],
  });
}
