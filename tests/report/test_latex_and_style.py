import matplotlib as mpl

from countbridge._report.blocks import Table
from countbridge._report.latex import latex_table
from countbridge._report.style import drawing, rendered_formats


def test_latex_escapes_every_special_character():
    table = Table("5% λ", ["a", "b"], [["[x]_#&", r"\input{$y$}^~"]], bold=[(0, 0)])
    latex = latex_table(table)
    assert r"\caption{5\% $\lambda$}" in latex
    assert r"\textbf{{[}x{]}\_\#\&} & \textbackslash{}input\{\$y\$\}\textasciicircum{}" in latex


def test_figures_ignore_the_users_settings_and_leave_them_alone():
    def draw():
        with drawing(2, 2) as figure:
            figure.subplots().plot([0, 1])
            return rendered_formats(figure)

    plain = draw()
    with mpl.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        assert draw() == plain
        assert (mpl.rcParams["lines.linewidth"], mpl.rcParams["text.parse_math"]) == (9, True)
