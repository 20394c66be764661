"""The native SGNS and CBOW beside gensim's `corpus_file` mode, as whole commands on one core.

Both start Python, read the same tokenised file, train for 5 epochs, and write vectors as text. It
needs Linux.
"""

import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import _common

from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.native_word2vec import train
from countbridge._training.spec import paper_spec

PEER = """
import sys
from gensim.models import Word2Vec
text, model, dim, least, out = sys.argv[1:]
sg, alpha = (1, 0.025) if model == "sgns" else (0, 0.05)
sizes = {"vector_size": int(dim), "min_count": int(least)}
trained = Word2Vec(corpus_file=text, sg=sg, alpha=alpha, workers=1, **sizes)
trained.wv.save_word2vec_format(out)
"""
MODELS = "sgns", "cbow"


def against_gensim(text: Path, model: str, dim: int, least: int) -> list[dict[str, object]]:
    out = text.with_name("vectors.txt")
    ours = "-m", "countbridge", "train", "--backend", "native", "--tokenized", "--corpus", text
    commands = {
        "gensim": ("-c", PEER, text, model, dim, least, out),
        "native": (*ours, "--model", model, "--dim", dim, "--min-count", least, "--out", out),
    }
    rows = []
    for name in ("native", "gensim", "native"):  # around the peer, since a machine's speed drifts
        run = partial(subprocess.run, [sys.executable, *map(str, commands[name])], check=True)
        with _common.one_core():
            seconds, _ = _common.timed(run)
        rows.append(
            {"model": model, "dim": dim, "by": name, "seconds": seconds, **_common.four_scores(out)}
        )
    return [row | {"speed-up": rows[1]["seconds"] / row["seconds"]} for row in rows]


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("--dims", type=int, nargs="+", default=[100, 300])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--min-count", type=int, default=10)
    arguments = parser.parse_args()
    tokens = tokenize_corpus(arguments.corpus)
    vocab = build_vocabulary(tokens, arguments.min_count)
    with tempfile.TemporaryDirectory() as folder:
        text, spelt = Path(folder, "text.txt"), [f"{word} " for word in tokens.types] + ["\n"]
        text.write_text("".join(spelt[at] for at in tokens.ids.tolist()), "utf-8")
        train(tokens, vocab, paper_spec("cbow", 1, epochs=1))  # compiles
        for dim, model in product(arguments.dims, arguments.models):
            _common.show(against_gensim(text, model, dim, arguments.min_count))


if __name__ == "__main__":
    main()
