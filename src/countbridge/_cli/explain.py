"""`countbridge explain`: reads a space, a map or a static encoder in words."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from countbridge._cli.options import (
    add_corpus,
    add_text_options,
    add_vector_options,
    given_corpus,
    given_vectors,
    natural_int,
    positive_int,
    text_options,
)
from countbridge._errors import CountbridgeError, printable
from countbridge._text.spec import TextSpec

if TYPE_CHECKING:
    from countbridge._bridge.explain import Explanation

PURPOSE = (
    "Read vectors in words: list the top words of their independent components. With a map, list "
    "the contexts that drive a component, build a word's vector or move a dimension. With a static "
    "encoder, split the cosine of two texts into pairs of tokens."
)
EXAMPLE = "countbridge explain map --word harbour --heatmap harbour.png"

_ALL_COMPONENTS = 0
_DRAWN_WORDS = 2  # of each component
_HEADINGS = {
    "dimension": "Contexts that push dimension {} up and down",
    "word": "Parts of the predicted vector of {!r}",
    "context": "Dimensions that the context {!r} drives",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the map, the thing to explain and the options."""
    add = parser.add_argument_group("required").add_argument
    add(
        "map",
        metavar="MAP",
        help="a folder that `countbridge fit` or `distill` wrote; for --components, also vectors",
    )
    group = parser.add_argument_group("what to explain (give one)")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add(
        "--components",
        nargs="?",
        const=_ALL_COMPONENTS,
        type=positive_int,
        metavar="N",
        help="list the top words of N independent components (default: one for each dimension)",
    )
    add("--word", metavar="W", help="list the contexts that build this word's vector")
    add(
        "--dimension",
        type=natural_int,
        metavar="K",
        help="list the contexts that move this dimension, counted from 0",
    )
    add("--context", metavar="W", help="list the dimensions that this context word moves")
    add("--texts", nargs=2, metavar="TEXT", help="list the token pairs that make two texts alike")
    add = parser.add_argument_group("what to show").add_argument
    add("--top", type=positive_int, default=10, metavar="N", help="rows to show (default: 10)")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--heatmap", metavar="FILE", help="also draw the rows, into a .png, .svg or .pdf")
    add_corpus(
        parser.add_argument_group("for a rare word, or one in other text").add_argument,
        required=False,
    )
    add_text_options(parser)
    add_vector_options(parser)
    parser.add_argument_group("running").add_argument(
        "--seed", type=natural_int, default=0, metavar="N", help="fixes the components (default: 0)"
    )


def run(arguments: argparse.Namespace) -> None:
    """Print the explanation, and draw it if asked."""
    from countbridge._bridge.api import explain_one
    from countbridge._bridge.stored import read_map

    suffix = Path(arguments.heatmap or "none.png").suffix[1:].lower()
    if suffix not in ("png", "svg", "pdf"):
        raise CountbridgeError(f"{arguments.heatmap}: give a name that ends in .png, .svg or .pdf")
    if arguments.texts:
        return _explain_texts(arguments, suffix)
    if arguments.components is not None:
        return _explain_components(arguments, suffix)
    asked = {kind: value for kind in _HEADINGS if (value := getattr(arguments, kind)) is not None}
    corpus = given_corpus(arguments, [arguments.heatmap], arguments.map) or None
    found = explain_one(
        read_map(arguments.map), arguments.top, corpus, TextSpec(**text_options(arguments)), **asked
    )
    [(kind, value)] = asked.items()
    heading = _HEADINGS[kind].format(value)
    if arguments.heatmap:
        from countbridge._bridge.figures import draw_heatmap
        from countbridge._io.atomic import write_bytes

        image = draw_heatmap(heading, found.labels, found.vectors, found.dimensions, suffix)
        write_bytes(arguments.heatmap, image)
    print(_json(found, asked) if arguments.json else f"{heading}:\n{_text(found)}")


def _explain_components(arguments: argparse.Namespace, suffix: str) -> None:
    import numpy as np

    from countbridge._bridge.api import load_map
    from countbridge._bridge.stored import MAP
    from countbridge._io.folders import is_stored
    from countbridge._spaces.vector_files import as_space

    if given_corpus(arguments, [arguments.heatmap], arguments.map):
        raise CountbridgeError("a corpus serves only to explain a word; leave it out")
    is_map = is_stored(arguments.map, MAP)
    owner = load_map(arguments.map) if is_map else as_space(given_vectors(arguments.map, arguments))
    found = owner.components(arguments.components or None, arguments.seed, top=arguments.top)
    if arguments.heatmap:
        from countbridge._bridge.figures import draw_heatmap
        from countbridge._io.atomic import write_bytes

        words = list(found.table["word"][found.table["rank"] <= _DRAWN_WORDS])
        loadings = np.array([found.space[word] for word in words])
        title, order = "The top words of the first components", np.arange(loadings.shape[1])
        write_bytes(arguments.heatmap, draw_heatmap(title, words, loadings, order, suffix, True))
    tables = {"word": found.table} | ({} if found.contexts is None else {"context": found.contexts})
    if arguments.json:
        print(json.dumps({f"{kind}s": rows.to_dict("records") for kind, rows in tables.items()}))
        return
    lists = {kind: rows.groupby("component")[kind].agg(", ".join) for kind, rows in tables.items()}
    for component, words in lists["word"].items():
        print(f"{component:>3}  {printable(words)}")
        if is_map:
            print(f"     contexts: {printable(lists['context'][component])}")


def _explain_texts(arguments: argparse.Namespace, suffix: str) -> None:
    from countbridge._distill.api import load_encoder

    static = load_encoder(arguments.map)
    pairs = static.explain(*arguments.texts)
    cosine, shown = float(pairs["contribution"].sum()), pairs.head(arguments.top)
    if arguments.heatmap:
        from countbridge._io.atomic import write_bytes
        from countbridge._report.style import rendered

        write_bytes(arguments.heatmap, rendered(static.plot_explanation(*arguments.texts), suffix))
    if arguments.json:
        print(json.dumps({"cosine": cosine, "rows": shown.to_dict("records")}))
        return
    print(f"The cosine is {cosine:z.3f}. Its largest parts, of {len(pairs):,}:")
    formats = dict.fromkeys(["token", "other_token"], printable)
    print(shown.to_string(index=False, float_format="{:z.3f}".format, formatters=formats))


def _json(found: "Explanation", asked: dict[str, Any]) -> str:
    rows = found.table.astype(object).where(found.table.notna(), None).to_dict("records")
    total = (
        {"prediction": found.vectors.sum(axis=0), **found.table.attrs} if "word" in asked else {}
    )
    return json.dumps({**asked, **total, "rows": rows}, default=lambda array: array.tolist())


def _text(found: "Explanation") -> str:
    table = found.table.drop(columns=["part", "vector"], errors="ignore")
    if table.empty:
        return "(none)"
    if "context" in table:
        table["context"] = [printable(label) for label in found.labels]
    text = str(table.to_string(index=False, na_rep="", float_format="{:z.4f}".format))
    if (share := found.table.attrs.get("listed_share")) is not None:
        text += f"\nThe contexts listed account for {share:z.0%} of the vector."
    return text
