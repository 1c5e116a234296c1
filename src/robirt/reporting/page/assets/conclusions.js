// The population's figures with and without allowance for carelessness, and DIF.

const FIRST_ROWS = 15;

function figureName(quantity, scale, term) {
  const { groups, covariates } = data.conclusions, lead = scale && `${scale}: `;
  if (quantity === "correlation") return `${scale || terms.trait} with ${term}`;
  if (quantity === "difference") return `${lead}${term} less ${groups[0]}`;
  if (quantity !== "slope" && groups.includes(term)) return `${lead}${term}`;
  return covariates.includes(term) ? `${lead}change per unit of ${term}` : `${lead}${term}, less the first category`;
}

function figureTable(quantity, rows) {
  const digits = Math.max(...rows.map((row) => Math.abs(row[3][0] ?? 0))) < 0.1 ? 3 : 2;
  const format = (value) => (quantity === "inattentive" ? percent(value, 1) : fixed(value, digits));
  const isClaim = data.conclusions.claims.includes(quantity), hasTwin = quantity !== "inattentive";
  const [low, high] = extent([...rows.flatMap((row) => [...row[3], ...row[4]]), isClaim ? 0 : null], 1e-9);
  const x = (value) => 6 + (188 * (value - low)) / (high - low);
  const words = ([estimate, lower, upper]) =>
    [html("b", {}, format(estimate)), " ", lower != null && html("span", { class: "interval" }, `(${format(lower)} to ${format(upper)})`)];
  const bar = ([estimate, lower, upper], y, colour, mark) =>
    (estimate == null ? [] : [segment(x(lower ?? estimate), y, x(upper ?? estimate), y, colour, 1.5), mark(x(estimate), y, 3.5)]);
  const line = ([, scale, term, robust, classical, change, isMaterial]) => [
    [figureName(quantity, scale, term), change && [" ", html("span", { class: isMaterial ? "badge" : "chip" }, change)]],
    ...(hasTwin ? [words(classical)] : []), words(robust),
    svg("svg", { width: 200, height: 24, class: "optional", "aria-hidden": true }, isClaim && segment(x(0), 0, x(0), 24, GREY),
      bar(classical, 7, GREY, ring), bar(robust, 17, BLUE, dot)),
  ];
  const headings = ["", ...(hasTwin ? ["Answers as given"] : []), "Allowing for carelessness", html("span", { class: "optional" }, hasTwin ? "○ as given  ● allowing" : "")];
  const tabled = (some) => fill(table(headings, some.map(line), 4), { class: "scroll figures" }, []);
  return folded(rows, FIRST_ROWS, tabled);
}

function listConclusions() {
  if (!data.conclusions) return;
  const { headings, claims, figures, leftOut, dif } = data.conclusions;
  const hasClaims = figures.some(([quantity]) => claims.includes(quantity));
  for (const [quantity, heading] of Object.entries(headings)) {
    const rows = figures.filter((row) => row[0] === quantity), isOpen = !hasClaims || claims.includes(quantity) || (quantity === "inattentive" && rows.length > 1);
    if (rows.length) byId("figures").append(isOpen
      ? html("div", { id: `figures-${quantity}` }, html("h3", {}, heading), figureTable(quantity, rows))
      : html("details", { id: `figures-${quantity}` }, html("summary", {}, heading), figureTable(quantity, rows)));
  }
  if (leftOut) byId("figures").append(html("p", { class: "note" }, `${counted(leftOut, "more figure")} left out; robirt estimate gives them all.`));
  if (!dif) return;
  const rows = dif.rows.map(([index, name, group, effect, points, p]) => [itemLink(index, name), group, signed(effect), signed(points), pValue(p)]);
  const tabled = (some) => table(["Item", "Group", "Effect, in SDs of the item", "In points", "Adjusted p"], some, 2);
  const groups = dif.groups.map(([scale, group, , mean, ignoring]) => [several ? `${scale}: ${group}` : group, signed(ignoring), signed(mean)]);
  fill(byId("dif"), {}, [
    folded(rows, FIRST_ROWS, tabled),
    rows.length < dif.flagged && html("p", { class: "note" }, `Only the largest ${whole(rows.length)} are listed; robirt dif gives them all.`),
    rows.length > 0 && [html("h3", {}, `Each group less ${dif.labels[0]}, in SDs of ${dif.labels[0]}`), table(["", "Ignoring DIF", "Allowing for DIF"], groups)],
  ]);
}

// Adds to an item's dialog its curves by group, if it has DIF. Gives the function that draws them.
function showDif(item, body) {
  const dif = data.conclusions?.dif, row = dif?.rows.find(([index]) => index === item.index);
  if (!row) return () => {};
  const [xs, scores] = row.slice(-2), drawn = [...scores.keys()].filter((g) => scores[g][0] != null), host = html("div", { id: "item-dif" });
  body.firstChild.after(html("h3", {}, "The expected score in each group, at the same level"), host);
  return () => lineChart(host, {
    xs, series: drawn.map((g) => scores[g]), names: drawn.map((g) => dif.labels[g]), height: 260,
    x: { label: `${terms.trait}, in SDs of the reference` }, y: { range: [0, 1.05 * extent(scores.flat())[1]], label: "Points" },
  });
}
