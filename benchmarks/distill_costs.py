"""Time `distill`: encoding on one core, beside the teacher and model2vec, and fitting.

The texts are the sentences of --corpus. The teacher would take hours over a million of them, so the
larger fits use a static encoder's vectors, plus noise.
It needs the extra `encoders`, and model2vec.
"""

import os
import re
import tempfile
from itertools import islice
from pathlib import Path

os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import _common
import numpy as np
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer

import countbridge as cb

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NOISE = 0.03  # for each value; it leaves a cosine like that of real embeddings


def sentences(corpus: Path, count: int) -> list[str]:
    files = sorted(filter(Path.is_file, corpus.rglob("*"))) if corpus.is_dir() else [corpus]
    parts = (each for file in files for each in re.split(r"\n|(?<=\.) ", file.read_text("utf-8")))
    return list(islice((each for each in parts if each.count(" ") > 3 and "<" not in each), count))


def fit_cost(folder: Path, texts: list[str], embeddings: np.ndarray, *options: object) -> dict:
    (folder / "texts.txt").write_text("\n".join(texts), "utf-8")
    np.save(folder / "embeddings.npy", embeddings)
    files = "--corpus", folder / "texts.txt", "--embeddings", folder / "embeddings.npy"
    command = "distill", *files, "--out", folder / "fitted", *options
    return {"texts": len(texts), **_common.cost(_common.ROOT / "src", *command)}


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    texts, threads = (
        sentences(arguments.corpus, max(arguments.sizes, default=10_000)),
        arguments.threads,
    )
    some = texts[:10_000]
    with tempfile.TemporaryDirectory() as temporary:
        folder, teacher = Path(temporary), SentenceTransformer(MODEL)
        with _common.one_core():
            teacher_seconds, embeddings = _common.timed(lambda: teacher.encode(some))
        cb.distill(some, embeddings=embeddings, tokenizer=teacher.tokenizer).save(folder / "static")
        static = cb.load(folder / "static")
        rows = [{"encoder": "teacher", "seconds": teacher_seconds}]
        with _common.one_core():
            loaders = {"ours": static, "model2vec": StaticModel.from_pretrained(folder / "static")}
            for name, each in loaders.items():
                seconds = _common.timed(lambda each=each: each.encode(some), repeats=3)[0]
                rows.append({"encoder": name, "seconds": seconds})
        _common.show([row | {"speed-up": teacher_seconds / row["seconds"]} for row in rows])

        given = "--threads", threads, "--tokenizer", folder / "static"
        rows = [fit_cost(folder, some, embeddings, *given) | {"tokeniser": "given"}]
        rows += [fit_cost(folder, some, embeddings, *given[:2]) | {"tokeniser": "trained"}]
        for size in arguments.sizes:
            vectors = static.encode(texts[:size])
            vectors += NOISE * np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
            rows += [fit_cost(folder, texts[:size], vectors, *given[:2]) | {"tokeniser": "trained"}]
        _common.show(rows)


if __name__ == "__main__":
    main()
