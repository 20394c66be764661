import matplotlib as mpl

from countbridge._report.blocks import Table
from countbridge._report.latex import latex_file
from countbridge._report.style import render_formats, styled_figure


def test_latex_escapes_every_special_character():
    table = Table("5% λ", ["a", "b"], [["[x]_#&", r"\input{$y$}^~"]], bold=[(0, 0)])
    latex = latex_file("name", [table])
    assert r"\caption{5\% $\lambda$}" in latex
    assert r"\textbf{{[}x{]}\_\#\&} & \textbackslash{}input\{\$y\$\}\textasciicircum{}" in latex


def test_latex_tables_have_labels_but_no_explicit_numbers():
    latex = latex_file("errors", [Table("RMSE.", ["a"], [["1"]], number=2)] * 2)
    assert latex.count("\\caption{RMSE.}\n\\label{tab:errors") == 2
    assert r"\label{tab:errors2}" in latex


def test_figures_are_isolated_from_user_rcparams():
    def draw():
        with styled_figure(2, 2) as figure:
            figure.subplots().plot([0, 1])
            return render_formats(figure)

    default_images = draw()
    with mpl.rc_context({"lines.linewidth": 9, "text.usetex": True}):
        assert draw() == default_images
        assert (mpl.rcParams["lines.linewidth"], mpl.rcParams["text.parse_math"]) == (9, True)
