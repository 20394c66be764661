"""Render tables as LaTeX. The output needs the booktabs and graphicx packages."""

from collections.abc import Iterable, Sequence

from countbridge._errors import escape_unprintable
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
        "`": "",  # backticks only mark code in the HTML report
        # LaTeX would parse a bracket or star after a row's \\ as an argument of that command.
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
    """Return the LaTeX source of the tables, labelled `tab:{name}`, `tab:{name}2` and so on."""
    rendered_tables = (
        latex_table(table, f"tab:{name}{number if number > 1 else ''}")
        for number, table in enumerate(tables, 1)
    )
    return "\n".join(rendered_tables) or "% This table is omitted from this run.\n"


def latex_table(table: Table, label: str) -> str:
    """Return a LaTeX `table` environment. A table that is wider than the line is scaled down."""
    alignments = "l" * table.n_text_columns + "r" * (len(table.header) - table.n_text_columns)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape(f'{table.caption} {table.note}'.strip())}}}",
        rf"\label{{{label}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        *_format_column_groups(table),
        _format_row(map(escape, table.header)),
        r"\midrule",
    ]
    for row, cells in enumerate(table.rows):
        lines.append(
            _format_row(_format_cell(table, row, column, text) for column, text in enumerate(cells))
        )
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def escape(text: str) -> str:
    """Escape special characters so that LaTeX prints the text literally."""
    return escape_unprintable(text).translate(_ESCAPES)


def _format_cell(table: Table, row: int, column: int, text: str) -> str:
    content = escape(text)
    if column in table.published:
        content = rf"\textit{{{content}}}"
    return rf"\textbf{{{content}}}" if (row, column) in table.bold else content


def _format_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_column_groups(table: Table) -> list[str]:
    """Return the LaTeX lines for the column groups' titles and underlines, if there are groups."""
    if not table.spans:
        return []
    underlines, first_column = "", 1
    for title, n_columns in table.spans:
        if title:
            underlines += rf"\cmidrule(lr){{{first_column}-{first_column + n_columns - 1}}}"
        first_column += n_columns
    titles = (
        rf"\multicolumn{{{n_columns}}}{{c}}{{{escape(title)}}}" for title, n_columns in table.spans
    )
    return [_format_row(titles), underlines]
