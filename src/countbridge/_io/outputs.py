"""The files that commands write into a folder which may hold the user's own files too."""

import re
from collections import ChainMap
from collections.abc import Iterable, Mapping
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import recover
from countbridge._io.paths import StrPath, user_path

# By a file's name: how ours starts, and another of our files that always lies beside it.
Outputs = Mapping[str, tuple[bytes, str]]

_PNG, _SVG, _PDF = rb"\x89PNG", rb"<\?xml.*<svg", rb"%PDF"


def _figure(stem: str, beside: str) -> Outputs:
    starts = {"png": _PNG, "svg": _SVG, "pdf": _PDF}
    return {f"{stem}.{suffix}": (start, beside) for suffix, start in starts.items()}


COUNT: Outputs = {
    "vocab.tsv": (rb"word\tcount\trank\r?\n", "counts.npz"),
    "counts.npz": (rb"PK", "vocab.tsv"),
}
COMPARE: Outputs = {
    "summary.tsv": (rb"direction\tmethod\tr2\t", "summary.tsv"),
    "words.tsv": (rb"direction\tword\tcosine\t", "words.tsv"),
    "compare.png": (_PNG, "summary.tsv"),
    "compare.svg": (_SVG, "summary.tsv"),
}
CONTRAST: Outputs = {
    "settings.json": (rb'\{\s+"format": "countbridge\.contrast"', "settings.json"),
    "contrasts.tsv": (rb"word\tterm\tdistance\t", "settings.json"),
    "neighbours.tsv": (rb"word\tgroup\tkind\trank\t", "settings.json"),
    "passages.tsv": (rb"word\tgroup\trank\tmargin\t", "settings.json"),
    "report.html": (rb".*<title>countbridge report", "settings.json"),
    "vectors.tsv": (rb"word\tkey\t", "settings.json"),
    **_figure("intervals", "settings.json"),
}
# What only some runs of `contrast` write, by the stem of the files
CONTRAST_EXTRAS: Mapping[str, Outputs] = {
    stem: {f"{stem}.tsv": (header, "settings.json"), **_figure(stem, f"{stem}.tsv")}
    for stem, header in {
        "timeline": rb"word\tgroup\tdistance\tlow\t",
        "similarity": rb"word\tgroup\tconcept\tcosine\t",
        "axes": rb"word\tgroup\tscore\tlow\t",
    }.items()
}
ALL_OUTPUTS: Outputs = ChainMap(*map(dict, (COUNT, COMPARE, CONTRAST, *CONTRAST_EXTRAS.values())))


def own_files(folder: Path, names: Iterable[str] = ALL_OUTPUTS) -> list[Path]:
    """Those of these files that an earlier run wrote."""
    pairs = ((name, ALL_OUTPUTS[name][1]) for name in names)
    return [folder / pair[0] for pair in pairs if all(_looks_ours(folder / each) for each in pair)]


def claim_outputs(folder: StrPath, names: Iterable[str]) -> list[Path]:
    """The paths to write, once it is sure that they replace only our own earlier output."""
    path = user_path(folder)
    if path.exists() and not path.is_dir():
        raise CountbridgeError(f"{folder}: is a file; give the name of a folder")
    recover(path)
    outputs = [path / name for name in names]
    ours = own_files(path, (file.name for file in outputs))
    if others := [file.name for file in outputs if file.exists() and file not in ours]:
        raise CountbridgeError(
            f"{folder}: holds {others[0]!r}, which this command did not write, and would replace; "
            "choose a new or empty folder"
        )
    return outputs


def _looks_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as handle:
        return bool(re.match(ALL_OUTPUTS[file.name][0], handle.read(1000), re.DOTALL))
