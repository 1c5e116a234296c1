// Tables that search, sort, page and download, and the dialog that opens one of their rows.

const dialog = document.querySelector("dialog");
const collator = new Intl.Collator("en", { numeric: true });
let redrawDetail = () => {}, isPrinting = false;

// `show(body)` fills the dialog, and gives {title, draw}. `neighbours` are two addresses.
function openDetail(show, neighbours = []) {
  const body = byId("detail");
  if (!dialog.open) dialog.showModal();
  body.replaceChildren();
  const { title, draw } = show(body);
  byId("detail-title").textContent = title;
  (redrawDetail = draw ?? (() => {}))();
  dialog.scrollTop = 0;
  ["previous", "next"].forEach((id, k) => {
    byId(id).disabled = !neighbours[k];
    byId(id).onclick = () => go(neighbours[k], { replace: true });
  });
}
const closeDetail = () => go(noDetail());
byId("close").onclick = closeDetail;
byId("print-detail").onclick = () => print();
dialog.onclose = () => dialog.open || closeDetail();
dialog.onclick = (event) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const inside = event.clientX >= left && event.clientX <= right && event.clientY >= top && event.clientY <= bottom;
  if (event.target === dialog && !inside) closeDetail();
};

// A cell breaks within a word only if that is too long to fit otherwise.
const breakable = (cell) => (/\S{20}/.test(cell.textContent) && cell.classList.add("long"), cell);
document.querySelectorAll("tbody th").forEach(breakable);

// A plain table. The first `nText` columns hold words, and the rest numbers.
function table(headings, rows, nText = 1, rowClass = () => "") {
  const cell = (tag) => (content, k) => breakable(html(tag, k < nText ? { class: "text" } : {}, content));
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, headings.map(cell("th")))),
    html("tbody", {}, rows.map((row, i) => html("tr", { class: rowClass(i) }, row.map(cell("td")))))));
}

// The table of the `first` rows, with any others folded away below it. One or two more are shown.
function folded(rows, first, tableOf) {
  if (rows.length <= first + 2) return rows.length > 0 && tableOf(rows);
  return [tableOf(rows.slice(0, first)), html("details", {}, html("summary", {}, `${whole(rows.length - first)} more`), tableOf(rows.slice(first)))];
}

// As in robirt's other CSV files, text that a spreadsheet would run gets an apostrophe.
const FORMULA = new RegExp(`^${data.formula}`);
function csvCell(value) {
  if (typeof value !== "string") return `${value ?? ""}`;
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, lines) {
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The clipboard's own interface is missing on a page that is served without HTTPS.
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const area = document.body.appendChild(html("textarea", { class: "unseen" }, text));
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    return copied;
  }
}

// A column is {heading, value, cell?, style?, descending?}; a filter is [label, test], and the
// first keeps every row. An exported column is [heading, value]. Gives a row's neighbours.
function list(host, { rows, opens, name, columns, filters, firstFilter = 0, searchText, exported, pageSize, sortedBy }) {
  const search = host.querySelector("input"), filter = host.querySelector("select");
  const body = html("tbody"), status = html("span", { role: "status" }), caption = html("p", { class: "printed" });
  const back = html("button", { type: "button" }, "Previous"), forward = html("button", { type: "button" }, "Next");
  const headings = columns.map((column) =>
    html("th", { class: column.style ?? "", scope: "col" }, html("button", { type: "button" }, column.heading)));
  const texts = new Map(rows.map((row) => [row, searchText(row).toLowerCase()]));
  const part = (key) => `${host.id}.${key}`;
  const change = (changes, how) =>
    go(Object.fromEntries(Object.entries({ page: null, ...changes }).map(([key, value]) => [part(key), value])), how);
  let found = [], page = 0, sorted, sign, shown;

  function compare(a, b) {
    const [first, second] = [a, b].map(columns[sorted].value);
    if (first == null || second == null) return (first == null) - (second == null);
    return sign * (typeof first === "string" ? collator.compare(first, second) : first - second);
  }

  function line(row) {
    const [first, ...others] = columns.map((column) => (column.cell ?? column.value)(row));
    const element = html("tr", { class: "opens" },
      html("th", { scope: "row" }, link({ [opens]: row.key }, first || "(blank)")),
      others.map((content, k) => html("td", { class: columns[k + 1].style ?? "" }, content)));
    [...element.cells].forEach(breakable);
    element.onclick = ({ target }) => target.closest("a") || `${getSelection()}` || go({ [opens]: row.key });
    return element;
  }

  function update(address) {
    const [show, find, sort, number] = ["show", "find", "sort", "page"].map((key) => address.get(part(key)));
    if (shown === (shown = JSON.stringify([show, find, sort, number, isPrinting]))) return;
    const chosen = filters.findIndex(([label]) => label === show), query = (find ?? "").trim().toLowerCase();
    filter.selectedIndex = chosen < 0 ? firstFilter : chosen;
    if (search.value !== (find ?? "")) search.value = find ?? "";
    sorted = columns.findIndex(({ heading }) => heading === sort?.replace(/^-/, ""));
    [sorted, sign] = sorted < 0 ? [sortedBy, 1] : [sorted, sort.startsWith("-") ? -1 : 1];

    const [label, test] = filters[filter.selectedIndex], matches = rows.filter((row) => texts.get(row).includes(query));
    const isExact = (row) => query !== "" && name(row).toLowerCase() === query;
    found = matches.filter(test);
    if (sorted != null) found.sort(compare);
    found = [...found.filter(isExact), ...found.filter((row) => !isExact(row))];
    page = Math.max(Math.min(parseInt(number) || 1, Math.ceil(found.length / pageSize)) - 1, 0);
    const first = isPrinting ? 0 : page * pageSize, end = isPrinting ? found.length : Math.min(first + pageSize, found.length);
    body.replaceChildren(...found.slice(first, end).map(line));
    status.textContent = found.length ? `${whole(first + 1)}–${whole(end)} of ${whole(found.length)}` : "Nothing on this list matches.";
    const outside = query ? matches.filter((row) => !test(row)) : [];
    others.replaceChildren(...(outside.length
      ? [link({ [part("show")]: filters[0][0], [part("find")]: find }, `${whole(outside.length)} more outside this filter`)] : []));
    caption.textContent = `${label}${query && `, matching “${find}”`}: ${whole(found.length)}`;
    back.disabled = page === 0;
    forward.disabled = end === found.length;
    done.textContent = "";
    headings.forEach((heading, k) => k === sorted
      ? heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending")
      : heading.removeAttribute("aria-sort"));
  }

  const others = html("span"), done = html("span", { class: "done", "aria-live": "polite" });
  headings.forEach((heading, k) => {
    heading.onclick = () => change({ sort: ((sorted === k ? sign > 0 : columns[k].descending) ? "-" : "") + columns[k].heading });
  });
  filter.append(...filters.map(([label, test]) => html("option", {}, `${clipped(label, 45)} (${whole(rows.filter(test).length)})`)));
  filter.onchange = () => change({ show: filters[filter.selectedIndex][0] });
  search.oninput = () => change({ find: search.value || null }, { replace: currentAddress().has(part("find")) });
  back.onclick = () => change({ page });
  forward.onclick = () => change({ page: page + 2 });
  host.querySelector(".download").onclick = () =>
    download(`${opens}s.csv`, [exported.map(([heading]) => heading), ...found.map((row) => exported.map(([, value]) => value(row)))]);
  host.querySelector(".copy")?.addEventListener("click", async () => {
    const copied = await copy(found.map((row) => csvCell(name(row))).join("\n"));
    done.textContent = copied ? `Copied ${counted(found.length, "id")}` : "The browser refused. Download the list instead.";
  });
  host.querySelector(".controls").append(done);
  host.append(caption,
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)),
    html("div", { class: "pager" }, status, others, back, forward));
  views.push(update);
  return (row) => [-1, 1].map((step) => found.includes(row) && found[found.indexOf(row) + step]).map((other) => other && { [opens]: other.key });
}
