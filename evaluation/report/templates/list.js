// A list is all pages and failed files, narrowed and sorted as the address says. So Back, Next and Previous agree.
const up = document.body.dataset.up;
let index;

// The index is loaded only when it is needed, so that the report opens at once however many pages there are.
function allRows() {
  return (index ??= new Promise((resolve) => {
    window.showPages = resolve;
    document.head.append(Object.assign(document.createElement("script"), { src: up + "pages.js" }));
  }));
}

async function rowsOf(query) {
  const words = (query.get("words") ?? "").toLowerCase().split(/\s+/);
  const rows = (await allRows()).filter(([, dataset, filters, ...cells]) => {
    const text = [cells[0], ...cells.slice(-2)].join(" ").toLowerCase();
    const isInSet = (query.get("dataset") ?? dataset) === dataset;
    return isInSet && filters.includes(query.get("filter") ?? "") && words.every((word) => text.includes(word));
  });
  const sort = Number(query.get("sort"));
  return sort ? rows.sort(byCell((row) => row[2 + Math.abs(sort)], Math.sign(sort))) : rows;
}

const names = new Intl.Collator(undefined, { numeric: true });

// Empty cells go last either way.
function byCell(cellOf, direction) {
  return (one, other) => {
    const [a, b] = [one, other].map((row) => String(cellOf(row)).replace(/^–$/, ""));
    return !a - !b || direction * (a - b || names.compare(a, b));
  };
}
