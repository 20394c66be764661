"use strict";
// Only one page of rows is in the document at a time, so tens of thousands sort at once.
const PAGE_ROWS = 20;

function cell(value, digits) {
  const element = document.createElement("td");
  const isNumber = typeof value === "number";
  element.className = isNumber ? "number" : "text";
  const decimals = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  element.textContent = isNumber ? value.toLocaleString("en", decimals) : value;
  return element;
}

function byColumn(column, direction) {
  return (first, second) => {
    const [a, b] = [first[column], second[column]];
    if (a === null || b === null) return (a === null) - (b === null); // blanks go last
    return direction * ((a > b) - (a < b));
  };
}

for (const figure of document.querySelectorAll(".sortable")) {
  const rows = JSON.parse(figure.querySelector("script").textContent);
  const headers = [...figure.querySelectorAll("th")];
  const search = figure.querySelector("input");
  // All numbers of a column get as many decimals as the longest needs.
  const needs = (column, decimals) =>
    rows.some((row) => typeof row[column] === "number" && +row[column].toFixed(decimals) !== row[column]);
  const digits = headers.map((_, column) => [0, 3, 4].find((count) => !needs(column, count)) ?? 6);
  let first = 0;

  const show = (start) => {
    const wanted = search.value.trim().normalize().toLowerCase();
    const found = rows.filter((row) => row[0].toLowerCase().includes(wanted));
    if (start === 0 || (start > 0 && start < found.length)) first = start;
    const lines = found.slice(first, first + PAGE_ROWS).map((row) => {
      const line = document.createElement("tr");
      line.append(...row.map((value, column) => cell(value, digits[column])));
      return line;
    });
    figure.querySelector("tbody").replaceChildren(...lines);
    figure.querySelector("output").textContent = found.length
      ? `${first + 1} to ${first + lines.length} of ${found.length.toLocaleString("en")}`
      : "No match";
  };

  headers.forEach((header, column) => {
    if (rows.some((row) => typeof row[column] === "number")) header.className = "number";
    header.querySelector("button").addEventListener("click", () => {
      const ascending = header.getAttribute("aria-sort") !== "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      rows.sort(byColumn(column, ascending ? 1 : -1));
      show(0);
    });
  });
  for (const button of figure.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => show(first + button.dataset.step * PAGE_ROWS));
  }
  search.addEventListener("input", () => show(0));
  show(0);
}
