// The charts of the whole sample, and the start of the page.

function scatter(host, xs, ys, { diagonal, ...layout }) {
  const drawn = (flag) => [...xs.keys()].filter((i) => data.dots.suspect[i] === flag && xs[i] != null && ys[i] != null);
  const [low, high] = layout.x.range;
  chart(host, {
    ...layout,
    keys: [[`not ${terms.suspect}`, dot(14, 6)], [terms.suspect, cross(14, 6)]],
    marks: (x, y) => [
      diagonal && segment(x(low), y(low), x(high), y(high), PALE),
      drawn(0).map((i) => dot(x(xs[i]), y(ys[i]), 2.3, 0.45)),
      drawn(1).map((i) => cross(x(xs[i]), y(ys[i]), 2.8)),
    ],
  });
}

function drawDots() {
  const t = byId("dots-scale").selectedIndex, host = byId("dots"), classical = `Classical score (${data.classical})`;
  const xs = data.dots.classical[t], ys = data.dots.robust[t], range = extent([...xs, ...ys], 0.2);
  scatter(host, xs, ys, {
    diagonal: true, height: Math.min(Math.max(host.clientWidth * 0.95, 260), 470),
    x: { range, label: classical }, y: { range, label: `Robust score (${data.robust})` },
  });
  // Against the classical score, since the robust one is blank for the very people to look at.
  for (const [name, label, values] of data.charted) {
    scatter(byId(`by-${name}`), xs, values, {
      height: 300,
      x: { range: extent(xs, 0.2), label: several ? `${classical}, ${clipped(data.scales[t], 20)}` : classical },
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
    y: shareAxis(sentence(terms.suspect), [chance ?? 0, ...data.byRow.map((part) => part[2])]),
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
    x: { range: extent(xs, 0.5), label: positionLabel, leastStep: 1 }, y: shareAxis(terms.lapsed, shares),
  });
}

function drawInformation() {
  const picker = byId("information-scale");
  const chosen = picker.hidden ? [...data.information.keys()] : [picker.selectedIndex];
  const series = chosen.map((t) => data.information[t]);
  lineChart(byId("information"), {
    xs: data.theta, series, names: chosen.map((t) => clipped(data.scales[t], 40)), height: chosen.length > 1 ? 230 : 250,
    x: { label: terms.trait }, y: { range: [0, 1.08 * Math.max(0.1, ...series.flat())], label: "Information" },
  });
}

byId("copy").onclick = async ({ target }) => {
  getSelection().selectAllChildren(byId("paragraph"));
  target.textContent = (await copy(byId("paragraph").innerText)) ? "Copied" : "Select the text to copy it";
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

const personsNeighbours = listPeople(), itemsNeighbours = listItems();
listPairs();
listConclusions();

let opened;
views.push((address) => {
  const keys = DETAILS.map((name) => address.get(name));
  if (opened === (opened = JSON.stringify(keys))) return;
  const [person, other, item] = [personByKey.get(keys[0]), personByKey.get(keys[1]), itemByKey.get(keys[2])];
  const unlisted = (body) => (body.append(html("p", {}, `This page does not list ${keys.filter(Boolean).join(" with ")}.`)), { title: "Not listed" });
  if (person && other) openDetail((body) => showPair(person, other, body));
  else if (person && keys[1] == null) openDetail((body) => showPerson(person, body), personsNeighbours(person));
  else if (item) openDetail((body) => showItem(item, body), itemsNeighbours(item));
  else if (keys.some((key) => key != null)) openDetail(unlisted);
  else if (dialog.open) (redrawDetail = () => {}), dialog.close();
});

// Paper has no pages of a list to turn, and nothing to unfold.
let unfolded = [];
addEventListener("beforeprint", () => {
  isPrinting = true;
  if (!dialog.open) showAddress();
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const details of unfolded) details.open = true;
});
addEventListener("afterprint", () => {
  isPrinting = false;
  showAddress();
  for (const details of unfolded) details.open = false;
});

showAddress();
drawCharts();
addEventListener("resize", drawCharts);
