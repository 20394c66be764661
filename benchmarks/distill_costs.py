"""Time `distill`: single-core encoding compared with the teacher and model2vec, and fitting.

The texts are the sentences of --corpus. The teacher would need hours to embed a million of them, so
the larger fits use a static encoder's vectors plus noise. Requires the `encoders` extra and
model2vec.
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
NOISE = 0.03  # standard deviation; gives a held-out cosine similar to that on real embeddings


def read_sentences(corpus: Path, count: int) -> list[str]:
    files = sorted(filter(Path.is_file, corpus.rglob("*"))) if corpus.is_dir() else [corpus]
    parts = (part for file in files for part in re.split(r"\n|(?<=\.) ", file.read_text("utf-8")))
    return list(islice((part for part in parts if part.count(" ") > 3 and "<" not in part), count))


def measure_fit(folder: Path, texts: list[str], embeddings: np.ndarray, *options: object) -> dict:
    (folder / "texts.txt").write_text("\n".join(texts), "utf-8")
    np.save(folder / "embeddings.npy", embeddings)
    files = "--corpus", folder / "texts.txt", "--embeddings", folder / "embeddings.npy"
    command = "distill", *files, "--out", folder / "fitted", *options
    return {"texts": len(texts), **_common.measure_command(_common.ROOT / "src", *command)}


def main() -> None:
    parser = _common.parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    texts, threads = (
        read_sentences(arguments.corpus, max(arguments.sizes, default=10_000)),
        arguments.threads,
    )
    subset = texts[:10_000]
    with tempfile.TemporaryDirectory() as temporary:
        folder, teacher = Path(temporary), SentenceTransformer(MODEL)
        with _common.one_core():
            teacher_seconds, embeddings = _common.timed(lambda: teacher.encode(subset))
        cb.distill(subset, embeddings=embeddings, tokenizer=teacher.tokenizer).save(
            folder / "static"
        )
        static = cb.load(folder / "static")
        rows = [{"encoder": "teacher", "seconds": teacher_seconds}]
        with _common.one_core():
            encoders = {"ours": static, "model2vec": StaticModel.from_pretrained(folder / "static")}
            for name, encoder in encoders.items():
                seconds = _common.timed(lambda e=encoder: e.encode(subset), repeats=3)[0]
                rows.append({"encoder": name, "seconds": seconds})
        _common.print_table([row | {"speed-up": teacher_seconds / row["seconds"]} for row in rows])

        options = "--threads", threads, "--tokenizer", folder / "static"
        rows = [measure_fit(folder, subset, embeddings, *options) | {"tokeniser": "given"}]
        rows += [measure_fit(folder, subset, embeddings, *options[:2]) | {"tokeniser": "trained"}]
        for size in arguments.sizes:
            vectors = static.encode(texts[:size])
            vectors += NOISE * np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
            rows += [
                measure_fit(folder, texts[:size], vectors, *options[:2]) | {"tokeniser": "trained"}
            ]
        _common.print_table(rows)


if __name__ == "__main__":
    main()
