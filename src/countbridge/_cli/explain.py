"""`countbridge explain`: interpret word vectors, a map or a static encoder.

A map, from `countbridge fit`, predicts a word's vector from its contexts. A static encoder, from
`countbridge distill`, embeds a text by summing token vectors. Despite its name, the argument `map`
may be the path to a vector file, a map or a static encoder.
"""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from countbridge._cli.options import (
    add_corpus_option,
    add_text_options,
    add_vector_options,
    non_negative_int,
    positive_int,
    resolve_corpus,
    text_options,
    vector_file_argument,
)
from countbridge._errors import CountbridgeError, escape_unprintable
from countbridge._text.spec import TextSpec

if TYPE_CHECKING:
    from countbridge._bridge.explain import Explanation

PURPOSE = (
    "Interpret word vectors by listing the top words of their independent components. With a map, "
    "list the contexts that contribute most to a component, a word's vector or a dimension. With a "
    "static encoder, decompose the cosine of two texts into token pairs."
)
EXAMPLE = "countbridge explain map --word harbour --heatmap harbour.png"

_ALL_COMPONENTS = 0  # the value of --components when N is omitted
_HEATMAP_WORDS_PER_COMPONENT = 2
_HEADINGS = {
    "dimension": "Contexts that most increase and decrease dimension {}",
    "word": "Contributions to the predicted vector of {!r}",
    "context": "Dimensions that the context {!r} affects most",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("required").add_argument
    add(
        "map",
        metavar="MAP",
        help="a folder from `countbridge fit` or `distill`; --components also takes a vector file",
    )
    group = parser.add_argument_group("what to explain (choose one)")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add(
        "--components",
        nargs="?",
        const=_ALL_COMPONENTS,
        type=positive_int,
        metavar="N",
        help="list the top words of N independent components (default: one per dimension)",
    )
    add("--word", metavar="W", help="list the contexts that contribute most to this word's vector")
    add(
        "--dimension",
        type=non_negative_int,
        metavar="K",
        help="list the contexts that most affect this dimension (counted from 0)",
    )
    add("--context", metavar="W", help="list the dimensions that this context word affects most")
    add(
        "--texts",
        nargs=2,
        metavar="TEXT",
        help="list the token pairs that contribute most to the cosine of two texts",
    )
    add = parser.add_argument_group("output").add_argument
    add("--top", type=positive_int, default=10, metavar="N", help="rows to show (default: 10)")
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--heatmap", metavar="FILE", help="also save a heatmap, as .png, .svg or .pdf")
    add_corpus_option(
        parser.add_argument_group(
            "corpus (for --word only: use the word's contexts in this text)"
        ).add_argument,
        required=False,
    )
    add_text_options(parser)
    add_vector_options(parser)
    parser.add_argument_group("running").add_argument(
        "--seed",
        type=non_negative_int,
        default=0,
        metavar="N",
        help="random seed for --components (default: 0)",
    )


def run(arguments: argparse.Namespace) -> None:
    """Print the explanation, and save a heatmap if one was requested."""
    from countbridge._bridge.api import build_explanation
    from countbridge._bridge.stored import read_map

    image_format = Path(arguments.heatmap).suffix[1:].lower() if arguments.heatmap else "png"
    if image_format not in ("png", "svg", "pdf"):
        raise CountbridgeError(
            f"{arguments.heatmap}: the name of a heatmap must end in .png, .svg or .pdf"
        )
    if arguments.texts:
        return _explain_texts(arguments, image_format)
    if arguments.components is not None:
        return _explain_components(arguments, image_format)
    query = {kind: value for kind in _HEADINGS if (value := getattr(arguments, kind)) is not None}
    corpus = resolve_corpus(arguments, [arguments.heatmap], arguments.map) or None
    explanation = build_explanation(
        read_map(arguments.map), arguments.top, corpus, TextSpec(**text_options(arguments)), **query
    )
    [(kind, value)] = query.items()
    heading = _HEADINGS[kind].format(value)
    if arguments.heatmap:
        from countbridge._bridge.figures import draw_heatmap
        from countbridge._io.atomic import write_bytes

        image = draw_heatmap(
            heading, explanation.labels, explanation.vectors, explanation.dimensions, image_format
        )
        write_bytes(arguments.heatmap, image)
    print(
        _format_json(explanation, query)
        if arguments.json
        else f"{heading}:\n{_format_table(explanation)}"
    )


def _explain_components(arguments: argparse.Namespace, image_format: str) -> None:
    import numpy as np

    from countbridge._bridge.api import load_map
    from countbridge._bridge.stored import MAP
    from countbridge._io.folders import is_stored
    from countbridge._spaces.vector_files import as_space

    if resolve_corpus(arguments, [arguments.heatmap], arguments.map):
        raise CountbridgeError("--corpus can only be used with --word; remove it")
    is_map = is_stored(arguments.map, MAP)
    model = (
        load_map(arguments.map)
        if is_map
        else as_space(vector_file_argument(arguments.map, arguments))
    )
    components = model.components(arguments.components or None, arguments.seed, top=arguments.top)
    if arguments.heatmap:
        from countbridge._bridge.figures import draw_heatmap
        from countbridge._io.atomic import write_bytes

        words = list(
            components.table["word"][components.table["rank"] <= _HEATMAP_WORDS_PER_COMPONENT]
        )
        loadings = np.array([components.space[word] for word in words])
        title, order = "Top words of the first components", np.arange(loadings.shape[1])
        write_bytes(
            arguments.heatmap, draw_heatmap(title, words, loadings, order, image_format, True)
        )
    tables = {"word": components.table} | (
        {} if components.contexts is None else {"context": components.contexts}
    )
    if arguments.json:
        print(json.dumps({f"{kind}s": rows.to_dict("records") for kind, rows in tables.items()}))
        return
    listings = {
        kind: rows.groupby("component")[kind].agg(", ".join) for kind, rows in tables.items()
    }
    for component, words in listings["word"].items():
        print(f"{component:>3}  {escape_unprintable(words)}")
        if is_map:
            print(f"     contexts: {escape_unprintable(listings['context'][component])}")


def _explain_texts(arguments: argparse.Namespace, image_format: str) -> None:
    from countbridge._distill.api import load_encoder

    encoder = load_encoder(arguments.map)
    pairs = encoder.explain(*arguments.texts)
    cosine, top_pairs = float(pairs["contribution"].sum()), pairs.head(arguments.top)
    if arguments.heatmap:
        from countbridge._io.atomic import write_bytes
        from countbridge._report.style import render_figure

        write_bytes(
            arguments.heatmap,
            render_figure(encoder.plot_explanation(*arguments.texts), image_format),
        )
    if arguments.json:
        print(json.dumps({"cosine": cosine, "rows": top_pairs.to_dict("records")}))
        return
    print(f"The cosine is {cosine:z.3f}. Largest contributions, out of {len(pairs):,} token pairs:")
    formatters = dict.fromkeys(["token", "other_token"], escape_unprintable)
    print(top_pairs.to_string(index=False, float_format="{:z.3f}".format, formatters=formatters))


def _format_json(explanation: "Explanation", query: dict[str, Any]) -> str:
    rows = (
        explanation.table.astype(object).where(explanation.table.notna(), None).to_dict("records")
    )
    totals = (
        {"prediction": explanation.vectors.sum(axis=0), **explanation.table.attrs}
        if "word" in query
        else {}
    )
    return json.dumps({**query, **totals, "rows": rows}, default=lambda array: array.tolist())


def _format_table(explanation: "Explanation") -> str:
    table = explanation.table.drop(columns=["part", "vector"], errors="ignore")
    if table.empty:
        return "(none)"
    if "context" in table:
        table["context"] = [escape_unprintable(label) for label in explanation.labels]
    text = str(table.to_string(index=False, na_rep="", float_format="{:z.4f}".format))
    if (share := explanation.table.attrs.get("listed_share")) is not None:
        text += f"\nThe listed contexts account for {share:z.0%} of the vector."
    return text
