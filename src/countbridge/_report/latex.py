"""Tables as LaTeX. They need the booktabs and graphicx packages."""

from collections.abc import Iterable, Sequence

from countbridge._errors import printable
from countbridge._report.blocks import Table

_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": "",  # marks code in a caption
        # After a row's \\, a bracket or a star would be read as its argument.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "λ": r"$\lambda$",
        "π": r"$\pi$",
        "ρ": r"$\rho$",
        "η": r"$\eta$",
        "Δ": r"$\Delta$",
        "²": r"$^2$",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "→": r"$\to$",
        "−": "$-$",
        "–": "--",
        "†": r"\dag{}",
    }
)


def latex_file(name: str, tables: Sequence[Table]) -> str:
    """The file of this name. Its first table has the label `tab:name`, and its next `tab:name2`."""
    parts = (
        latex_table(table, f"tab:{name}{number if number > 1 else ''}")
        for number, table in enumerate(tables, 1)
    )
    return "\n".join(parts) or "% This table does not apply to this run.\n"


def latex_table(table: Table, label: str) -> str:
    """A floating table, shrunk to the line's width if it must be."""
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape(f'{table.caption} {table.note}'.strip())}}}",
        rf"\label{{{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        *_spans(table),
        _row(map(escape, table.header)),
        r"\midrule",
    ]
    for row, cells in enumerate(table.rows):
        lines.append(_row(_cell(table, row, column, text) for column, text in enumerate(cells)))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def escape(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return printable(text).translate(_ESCAPES)


def _cell(table: Table, row: int, column: int, text: str) -> str:
    content = escape(text)
    if column in table.published:
        content = rf"\textit{{{content}}}"
    return rf"\textbf{{{content}}}" if (row, column) in table.bold else content


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _spans(table: Table) -> list[str]:
    if not table.spans:
        return []
    rules, first = "", 1
    for title, width in table.spans:
        if title:
            rules += rf"\cmidrule(lr){{{first}-{first + width - 1}}}"
        first += width
    titles = (rf"\multicolumn{{{width}}}{{c}}{{{escape(title)}}}" for title, width in table.spans)
    return [_row(titles), rules]
