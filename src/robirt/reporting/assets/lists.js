// Tables that search, sort and page, and the dialog that opens one of their rows.

const dialog = document.querySelector("dialog");
const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator("en", { numeric: true });
let redrawDetail = () => {};

function openDetail(rows, place, show) {
  const body = byId("detail");
  if (!dialog.open) dialog.showModal();
  body.replaceChildren();
  const { title, draw } = show(rows[place], body);
  byId("detail-title").textContent = title;
  (redrawDetail = draw)();
  for (const [id, other] of [["previous", place - 1], ["next", place + 1]]) {
    byId(id).disabled = !rows[other];
    byId(id).onclick = () => openDetail(rows, other, show);
  }
}
byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const inside = event.clientX >= left && event.clientX <= right && event.clientY >= top && event.clientY <= bottom;
  if (event.target === dialog && !inside) dialog.close();
};

// A plain table. The first `nText` columns hold words, and the rest numbers.
function table(headings, rows, nText = 1, rowClass = () => "") {
  const cell = (tag) => (content, k) => html(tag, k < nText ? { class: "text" } : {}, content);
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, headings.map(cell("th")))),
    html("tbody", {}, rows.map((row, i) => html("tr", { class: rowClass(i) }, row.map(cell("td")))))));
}

// A column is {heading, value, cell?, style?, descending?}; a filter is [label, test].
function list(host, { rows, columns, filters, searchText, show, pageSize, sortedBy }) {
  const search = host.querySelector("input"), filter = host.querySelector("select");
  const body = html("tbody"), status = html("span", { role: "status" });
  const back = html("button", { type: "button" }, "Previous"), forward = html("button", { type: "button" }, "Next");
  const headings = columns.map((column) =>
    html("th", { class: column.style ?? "", scope: "col" }, html("button", { type: "button" }, column.heading)));
  const texts = new Map(rows.map((row) => [row, searchText(row).toLowerCase()]));
  let page = 0, sorted = sortedBy, sign = 1;

  function compare(a, b) {
    const [first, second] = [a, b].map(columns[sorted].value);
    if (first == null || second == null) return (first == null) - (second == null);
    return sign * (typeof first === "string" ? collator.compare(first, second) : first - second);
  }

  function matching() {
    const query = search.value.trim().toLowerCase();
    const found = rows.filter((row) => filters[filter.selectedIndex][1](row) && texts.get(row).includes(query));
    if (sorted != null) found.sort(compare);
    const isExact = (row) => query !== "" && columns[0].cell(row).toLowerCase() === query;
    return [...found.filter(isExact), ...found.filter((row) => !isExact(row))];
  }

  function line(found, place) {
    const [name, ...others] = columns.map((column) => (column.cell ?? column.value)(found[place]));
    const row = html("tr", { class: "opens" },
      html("th", { scope: "row" }, html("button", { type: "button" }, name || "(blank)")),
      others.map((content, k) => html("td", { class: columns[k + 1].style ?? "" }, content)));
    row.onclick = () => openDetail(found, place, show);
    return row;
  }

  function update(newPage = 0) {
    const found = matching(), first = (page = newPage) * pageSize, end = Math.min(first + pageSize, found.length);
    body.replaceChildren(...Array.from({ length: end - first }, (_, k) => line(found, first + k)));
    status.textContent = found.length ? `${whole(first + 1)}–${whole(end)} of ${whole(found.length)}` : "Nothing on this page matches.";
    back.disabled = page === 0;
    forward.disabled = end === found.length;
    headings.forEach((heading, k) => k === sorted
      ? heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending")
      : heading.removeAttribute("aria-sort"));
  }

  headings.forEach((heading, k) => {
    heading.onclick = () => {
      [sorted, sign] = [k, sorted === k ? -sign : columns[k].descending ? -1 : 1];
      update();
    };
  });
  filter.append(...filters.map(([label, test]) => html("option", {}, `${label} (${whole(rows.filter(test).length)})`)));
  search.oninput = filter.onchange = () => update();
  back.onclick = () => update(page - 1);
  forward.onclick = () => update(page + 1);
  host.append(
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
    html("div", { class: "pager" }, status, back, forward));
  update();
}
