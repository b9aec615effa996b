// On a narrow screen each row of a table becomes a card, whose cells repeat their headings.
for (const table of document.querySelectorAll("table")) {
  const [headings, ...rows] = table.rows;
  table.classList.toggle("wide", headings.cells.length > 3);
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    cell.dataset.heading = headings.cells[cell.cellIndex]?.textContent ?? "";
  }
}

// A link names a file beside the page, but saves the page's own copy, as the page may be sent alone.
for (const link of document.querySelectorAll("a[download]")) {
  const copy = "image" in link.dataset ? link.closest("figure").querySelector("img").src : link.dataset.copy;
  if (copy) link.addEventListener("click", () => (link.href = copy));
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  const unfold = (isOpen) => folded.forEach((details) => (details.open = isOpen));
  unfold(true);
  addEventListener("afterprint", () => unfold(false), { once: true });
});
