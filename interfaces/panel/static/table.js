// Sorts, filters, groups and hides the rows that the server has sent. The layout is remembered for each table.

const byId = (id) => document.getElementById(id);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

const view = JSON.parse(byId("browser").dataset.view);
const storageKey = `layout ${document.body.dataset.path}${byId("browser").dataset.table}`;
const initial = () => ({ sort: view?.sort_by, descending: view?.descending, group: view?.group_by, shown: {}, filters: {} });
const collator = new Intl.Collator(undefined, { numeric: true });

let layout = JSON.parse(localStorage.getItem(storageKey)) ?? initial();
let rows = []; // each has an `id`, and its `cells` by column
let columns = [];

const value = (row, column) => row.cells.get(column)?.dataset.value ?? row.cells.get(column)?.textContent.trim() ?? "";
const isShown = (column) =>
  layout.shown[column] ?? (!view || ["Number", "Title", "Task"].includes(column) || view.fields.includes(column));

function order(a, b, column, descending) {
  const [x, y] = [value(a, column), value(b, column)];
  if (!x || !y) return !x - !y; // blanks go last either way
  const ranks = column === view?.group_by ? view.groups : [];
  if (ranks.includes(x) && ranks.includes(y)) return (ranks.indexOf(x) - ranks.indexOf(y)) * (descending ? -1 : 1);
  return (Number.isNaN(x - y) ? collator.compare(x, y) : x - y) * (descending ? -1 : 1);
}

function cellsOf(tr) {
  const cells = new Map();
  for (const cell of tr.cells) {
    const name = cell.dataset.column; // a Project's own field may have a built-in column's name
    cells.set(cells.has(name) ? `${name} (field)` : name, cell);
  }
  return cells;
}

function adopt() {
  const batch = byId("batch").querySelector("template");
  if (!batch) return;
  if ("first" in batch.dataset) rows = [];
  const known = new Set(rows.map((row) => row.id)); // a new issue pushes an earlier row onto the next page
  const fresh = [...batch.content.children].filter((tr) => !tr.dataset.id || !known.has(tr.dataset.id));
  rows.push(...fresh.map((tr) => ({ id: tr.dataset.id, cells: cellsOf(tr) })));
  batch.remove();
  columns = [...new Set([...columns, ...rows.flatMap((row) => [...row.cells.keys()])])];
  suggest("labels", "Labels");
  suggest("assignees", "Assignees", "@me", "@none");
  drawMenu();
  draw();
}

// A filter's box suggests the names in the loaded rows, and takes any other too.
function suggest(list, column, ...first) {
  const names = rows.flatMap((row) => [...row.cells.get(column).querySelectorAll(".badge")].map((it) => it.textContent));
  byId(list).replaceChildren(...[...first, ...[...new Set(names)].sort(collator.compare)].map((name) => new Option(name)));
}

function change(changes) {
  Object.assign(layout, changes);
  localStorage.setItem(storageKey, JSON.stringify(layout));
  draw();
}

function heading(column) {
  const sorted = layout.sort === column;
  const sort = () => {
    change({ sort: column, descending: sorted && !layout.descending });
    byId("rows").querySelector("[aria-sort] button").focus();
  };
  const ariaSort = sorted ? (layout.descending ? "descending" : "ascending") : null;
  return make("th", { ariaSort }, make("button", { onclick: sort }, column));
}

function draw() {
  const shown = columns.filter(isShown);
  const group = columns.includes(layout.group) && layout.group;
  const filters = Object.entries(layout.filters).filter(([column]) => columns.includes(column));
  const passing = rows
    .filter((row) => filters.every(([column, text]) => value(row, column).toLowerCase().includes(text.toLowerCase())))
    .sort((a, b) => order(a, b, group) || order(a, b, layout.sort, layout.descending));
  const body = [...Map.groupBy(passing, (row) => value(row, group))].flatMap(([name, members]) => [
    ...(group ? [make("tr", { className: "group" }, make("th", { colSpan: shown.length }, `${name || "None"} · ${members.length}`))] : []),
    ...members.map((row) => make("tr", {}, ...shown.map((column) => row.cells.get(column) ?? make("td", {})))),
  ]);
  byId("rows").tHead.replaceChildren(make("tr", {}, ...shown.map(heading)));
  byId("rows").tBodies[0].replaceChildren(...body);
  byId("rows").hidden = byId("tally").hidden = !rows.length;
  const loaded = `${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  byId("tally").textContent = passing.length < rows.length ? `The filters under Display leave ${passing.length} of ${loaded}` : loaded;
}

function drawMenu() {
  const options = columns.map((column) => new Option(column, column, false, column === layout.group));
  byId("group").replaceChildren(new Option("Nothing", ""), ...options);
  byId("columns").replaceChildren(...columns.flatMap((column) => {
    const box = make("input", { type: "checkbox", checked: isShown(column) });
    const filter = make("input", { value: layout.filters[column] ?? "", placeholder: "Filter", ariaLabel: `Filter ${column}` });
    box.onchange = () => change({ shown: { ...layout.shown, [column]: box.checked } });
    filter.oninput = () => change({ filters: { ...layout.filters, [column]: filter.value } });
    return [make("label", { className: "clip" }, box, column), filter];
  }));
}

byId("group").onchange = (event) => change({ group: event.target.value });
byId("reset").onclick = () => {
  change(initial());
  drawMenu();
};
byId("state").onchange = () => byId("selection").requestSubmit();
// Back shows the page as it was left: with its own rows, but with the next search typed in.
addEventListener("pageshow", (event) => event.persisted && byId("selection").reset());
document.addEventListener("htmx:after:swap", adopt);
adopt();
