// The page's state lives in its address: #respondent=17&people.show=Suspect. So it can be linked
// to, and Back works. Whatever shows a part of that state registers a view.

const data = JSON.parse(document.getElementById("data").textContent);
const terms = data.terms, several = data.scales.length > 1;
const byId = (id) => document.getElementById(id);
const DETAILS = ["respondent", "with", "item"];
const views = [];

const currentAddress = () => new URLSearchParams(location.hash.slice(1));
const showAddress = () => views.forEach((view) => view(currentAddress()));

// A change to null removes that part.
function go(changes, { replace = false } = {}) {
  const address = currentAddress();
  for (const [name, value] of [...address]) if (value === "" && byId(name)) address.delete(name);
  for (const [name, value] of Object.entries(changes)) value == null ? address.delete(name) : address.set(name, value);
  if (`${address}` !== `${currentAddress()}`) history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  showAddress();
}
const noDetail = () => Object.fromEntries(DETAILS.map((name) => [name, null]));

const addressOf = (parts) => `#${new URLSearchParams(parts)}`;
const link = (parts, ...children) => html("a", { href: addressOf(parts) }, ...children);

// A link holds only what it opens. Following it here keeps the lists as they are.
addEventListener("click", (event) => {
  const anchor = event.target.closest?.("a[href^='#']");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const target = anchor.getAttribute("href").slice(1), parts = Object.fromEntries(new URLSearchParams(target));
  if (byId(target)) return byId(target).scrollIntoView();
  const host = Object.keys(parts).find((name) => name.endsWith(".show"))?.split(".")[0];
  go({ ...noDetail(), ...(host && { [`${host}.find`]: null, [`${host}.page`]: null }), ...parts });
  if (host) byId(host).scrollIntoView();
});
addEventListener("popstate", showAddress);

// Gives each row the `key` that its address holds: its name, with its number if others share that.
function keyed(rows, name, number) {
  const counts = new Map();
  for (const row of rows) counts.set(name(row), (counts.get(name(row)) ?? 0) + 1);
  for (const row of rows) row.key = counts.get(name(row)) > 1 || !name(row) ? `${name(row)} (${number(row)})` : name(row);
  return new Map(rows.map((row) => [row.key, row]));
}
