const WORD_HEIGHT = 44; // CSS pixels, in the magnifier
const query = new URLSearchParams(location.search);

async function followList() {
  const views = (await rowsOf(query)).map(([address]) => address).filter((address) => address.endsWith(".html"));
  const place = views.findIndex((address) => location.pathname.endsWith(address));
  for (const [rel, step] of [["prev", -1], ["next", 1]]) {
    const link = document.querySelector(`a[rel=${rel}]`);
    link.hidden = !views[place + step];
    link.href = `${up}${views[place + step]}?${query}`;
  }
}

function magnify(number) {
  const chosen = document.querySelectorAll(`[data-word="${number}"]`);
  for (const other of document.querySelectorAll(".chosen")) other.classList.remove("chosen");
  for (const element of chosen) element.classList.add("chosen");
  const [magnifier, word] = [document.getElementById("magnifier"), document.querySelector(`button[data-word="${number}"]`)];
  magnifier.hidden = false;
  magnifier.querySelector("b").textContent = word.textContent;
  magnifier.querySelector("span").textContent = word.title;
  const scan = magnifier.querySelector("img");
  if (!scan) return;
  const [left, top, width, height] = JSON.parse(word.dataset.box);
  const [across, down] = [scan.naturalWidth * width, scan.naturalHeight * height];
  const zoom = Math.min(WORD_HEIGHT / Math.min(Math.max(across, down / 2), down), scan.parentElement.clientWidth / across);
  scan.style.width = `${scan.naturalWidth * zoom}px`;
  scan.style.translate = `${-100 * (left + width / 2)}% ${-100 * (top + height / 2)}%`;
  Object.assign(magnifier.querySelector("i").style, { width: `${across * zoom + 12}px`, height: `${down * zoom + 12}px` });
}

document.addEventListener("click", ({ target }) => target.dataset.word && magnify(target.dataset.word));
document.addEventListener("input", ({ target }) => {
  if (target.type === "range") document.getElementById("viewer").style.setProperty(`--${target.id}`, `${target.value}%`);
});
if (query.size) followList();
