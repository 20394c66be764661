"use strict";
// Only one page of rows is in the DOM at a time, which keeps sorting fast for large tables.
const ROWS_PER_PAGE = 20;

function createCell(value, digits) {
  const element = document.createElement("td");
  const isNumber = typeof value === "number";
  element.className = isNumber ? "number" : "text";
  const decimals = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  element.textContent = isNumber ? value.toLocaleString("en", decimals) : value;
  return element;
}

function compareByColumn(column, direction) {
  return (first, second) => {
    const [a, b] = [first[column], second[column]];
    if (a === null || b === null) return (a === null) - (b === null); // sort missing values last
    return direction * ((a > b) - (a < b));
  };
}

for (const figure of document.querySelectorAll(".sortable")) {
  const rows = JSON.parse(figure.querySelector("script").textContent);
  const headers = [...figure.querySelectorAll("th")];
  const search = figure.querySelector("input");
  // Use the same number of decimals throughout a column: enough for its most precise value.
  const exceedsPrecision = (column, decimals) =>
    rows.some((row) => typeof row[column] === "number" && +row[column].toFixed(decimals) !== row[column]);
  const digits = headers.map(
    (_, column) => [0, 3, 4].find((count) => !exceedsPrecision(column, count)) ?? 6,
  );
  let firstRow = 0;

  const showPage = (start) => {
    const query = search.value.trim().normalize().toLowerCase();
    const matches = rows.filter((row) => row[0].toLowerCase().includes(query));
    if (start === 0 || (start > 0 && start < matches.length)) firstRow = start;
    const tableRows = matches.slice(firstRow, firstRow + ROWS_PER_PAGE).map((row) => {
      const tableRow = document.createElement("tr");
      tableRow.append(...row.map((value, column) => createCell(value, digits[column])));
      return tableRow;
    });
    figure.querySelector("tbody").replaceChildren(...tableRows);
    figure.querySelector("output").textContent = matches.length
      ? `${firstRow + 1} to ${firstRow + tableRows.length} of ${matches.length.toLocaleString("en")}`
      : "No match";
  };

  headers.forEach((header, column) => {
    if (rows.some((row) => typeof row[column] === "number")) header.className = "number";
    header.querySelector("button").addEventListener("click", () => {
      const ascending = header.getAttribute("aria-sort") !== "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      rows.sort(compareByColumn(column, ascending ? 1 : -1));
      showPage(0);
    });
  });
  for (const button of figure.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => showPage(firstRow + button.dataset.step * ROWS_PER_PAGE));
  }
  search.addEventListener("input", () => showPage(0));
  showPage(0);
}
