const finder = document.getElementById("finder");
const query = new URLSearchParams(location.search);

function markSorted(table, sort) {
  for (const header of table.tHead.rows[0].cells)
    header.ariaSort = header.cellIndex + 1 !== Math.abs(sort) ? null : sort > 0 ? "ascending" : "descending";
}

async function showList() {
  const table = document.getElementById("pages");
  const rows = await rowsOf(query);
  table.tBodies[0].replaceChildren();
  for (const [address, , , file, ...cells] of rows.slice(0, finder.dataset.listed)) {
    const row = table.tBodies[0].insertRow();
    const href = up + address + (address.endsWith(".html") ? `?${query}` : "");
    row.insertCell().append(Object.assign(document.createElement("a"), { href, textContent: file }));
    for (const text of cells) row.insertCell().textContent = text;
  }
  markSorted(table, Number(query.get("sort")));
  finder.querySelector("output").value = `${table.tBodies[0].rows.length} of ${rows.length}`;
}

function change(name, value) {
  query.set(name, value);
  history.replaceState(null, "", `?${query}`);
  showList();
}

finder.addEventListener("submit", (event) => event.preventDefault());
finder.addEventListener("input", ({ target }) => change(target.name, target.value));
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const [header, table] = [button.parentElement, button.closest("table")];
    const sort = (header.cellIndex + 1) * (header.ariaSort === "ascending" ? -1 : 1);
    if (table.id === "pages") return change("sort", sort);
    const rows = [...table.tBodies[0].rows];
    table.tBodies[0].append(...rows.sort(byCell((row) => row.cells[header.cellIndex].textContent, Math.sign(sort))));
    markSorted(table, sort);
  });
}
for (const name of ["words", "filter"]) finder[name].value = query.get(name) ?? "";
const isNarrowed = query.size > 0;
if (finder.dataset.dataset) query.set("dataset", finder.dataset.dataset);
if (isNarrowed) showList();
