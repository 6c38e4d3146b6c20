// A click on a heading sorts a table by that column. A long table shows its first rows, until it is unfolded.

for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0],
    headings = [...table.tHead.rows[0].cells],
    folded = Number(table.dataset.folded ?? Infinity);
  const byWords = new Intl.Collator("en", { numeric: true }).compare;
  let shown = folded;

  const fold = () => [...body.rows].forEach((row, i) => (row.hidden = i >= shown));

  // Figures start with the largest, and words from A. A cell with no figure goes last either way.
  function sort(heading) {
    const isFigure = heading.classList.contains("n"),
      was = heading.getAttribute("aria-sort");
    const sign = (was ? was === "ascending" : isFigure) ? -1 : 1;
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = ({ cells }) => cells[heading.cellIndex].dataset.figure ?? cells[heading.cellIndex].textContent;
    const order = (a, b) => !a - !b || sign * (isFigure ? a - b : byWords(a, b));
    body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
    fold();
  }

  for (const heading of headings) {
    const label = heading.textContent;
    heading.replaceChildren();
    add(heading, "button", label);
    heading.addEventListener("click", () => sort(heading));
  }
  if (body.rows.length > folded) {
    const all = `Show all ${count(body.rows.length, "row")}`,
      button = add(table.closest("section"), "button", all, { class: "link" });
    button.addEventListener("click", () => {
      shown = shown === folded ? Infinity : folded;
      button.textContent = shown === folded ? all : "Show fewer";
      fold();
      if (shown === folded) button.scrollIntoView({ block: "nearest" });
    });
    fold();
  }
}
