// The index of all pages is loaded on the first search, so that the report opens at once however many there are.
const finder = document.getElementById("finder");
let pages, index;

function showPages(rows) {
  pages = rows;
  const { up, dataset, listed } = finder.dataset;
  const words = finder.words.value.toLowerCase().split(/\s+/);
  const matches = rows.filter(([, set, filters, ...cells]) => {
    const text = [cells[0], ...cells.slice(-2)].join(" ").toLowerCase();
    return (!dataset || set === dataset) && filters.includes(finder.filter.value) && words.every((word) => text.includes(word));
  });
  const body = document.querySelector("#pages tbody");
  body.replaceChildren();
  for (const [href, , , file, ...cells] of matches.slice(0, listed)) {
    const row = body.insertRow();
    row.insertCell().append(Object.assign(document.createElement("a"), { href: up + href, textContent: file }));
    for (const text of cells) row.insertCell().textContent = text;
  }
  finder.querySelector("output").value = `${body.rows.length} of ${matches.length}`;
}

finder.addEventListener("submit", (event) => event.preventDefault());
finder.addEventListener("input", () => {
  if (pages) showPages(pages);
  else index ??= document.head.appendChild(Object.assign(document.createElement("script"), { src: finder.dataset.up + "pages.js" }));
});
