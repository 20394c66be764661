"""Compare `distill` with its teacher and model2vec on sentence similarity and classification.

Each encoder is fitted on one task's unlabelled training texts, and scored on the test texts of
every task. Requires the `encoders` extra and model2vec[distill].
"""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import _common
import numpy as np
import pandas as pd
from model2vec.distill import distill as model2vec_distill
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer
from sklearn.preprocessing import normalize

import countbridge as cb

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
N_SHOTS, N_SAMPLES = 5, 5

Encode = Callable[[list[str]], np.ndarray]


class Task(NamedTuple):
    texts: list[str]  # training texts for distillation
    score: Callable[[Encode], float]


class CachedTeacher:
    """A wrapper that caches the teacher's embedding of each text."""

    def __init__(self, model: Any) -> None:
        self._model, self._cache = model, {}
        self.tokenizer, self.max_seq_length = model.tokenizer, model.max_seq_length

    def encode(self, texts: list[str]) -> np.ndarray:
        if uncached := [text for text in dict.fromkeys(texts) if text not in self._cache]:
            self._cache.update(zip(uncached, self._model.encode(uncached), strict=True))
        return np.array([self._cache[text] for text in texts])


def sts_spearman(test: pd.DataFrame, encode: Encode) -> float:
    first, second = (normalize(encode(test[column].tolist())) for column in (0, 1))
    return spearmanr(np.sum(first * second, axis=1), test[2]).statistic


def few_shot_accuracy(train: pd.DataFrame, test: pd.DataFrame, encode: Encode) -> float:
    """Return the accuracy of a nearest-centroid classifier, averaged over few-shot samples."""
    test_vectors, accuracies = normalize(encode(test["text"].tolist())), []
    for seed in range(N_SAMPLES):
        shots = train.sample(frac=1, random_state=seed).groupby("category").head(N_SHOTS)
        vectors = pd.DataFrame(normalize(encode(shots["text"].tolist())))
        means = vectors.groupby(shots["category"].to_numpy()).mean()
        predicted = means.index[(test_vectors @ normalize(means).T).argmax(axis=1)]
        accuracies.append(np.mean(predicted == test["category"]))
    return float(np.mean(accuracies))


def read_reuters(nltk_data: Path) -> list[pd.DataFrame]:
    """Return the single-topic training and test stories, truncated to 1,000 characters."""
    folder, parts = nltk_data / "corpora/reuters", {"training": [], "test": []}
    for name, *topics in map(str.split, (folder / "cats.txt").read_text().splitlines()):
        if len(topics) == 1:
            text = " ".join(html.unescape((folder / name).read_text("latin-1")).split())
            parts[name.partition("/")[0]].append((text[:1000], topics[0]))
    return [pd.DataFrame(rows, columns=["text", "category"]) for rows in parts.values()]


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument(
        "--sts", type=Path, required=True, help="folder with stsb-en-{train,test}.csv"
    )
    parser.add_argument("--banking", type=Path, required=True, help="folder with {train,test}.csv")
    arguments = parser.parse_args()
    train, test = (
        pd.read_csv(arguments.sts / f"stsb-en-{part}.csv", header=None)
        for part in ("train", "test")
    )
    tasks = {"sts": Task([*train[0], *train[1]], partial(sts_spearman, test))}
    banking = [pd.read_csv(arguments.banking / f"{part}.csv") for part in ("train", "test")]
    for name, (train, test) in {
        "banking": banking,
        "reuters": read_reuters(arguments.nltk_data),
    }.items():
        tasks[name] = Task(train["text"].tolist(), partial(few_shot_accuracy, train, test))

    teacher = CachedTeacher(SentenceTransformer(MODEL))
    encoders = {"teacher": teacher}
    for n_dims in 256, 384:
        encoders[f"model2vec, {n_dims}"] = model2vec_distill(MODEL, pca_dims=n_dims)
    for name, (texts, _) in tasks.items():
        fit = partial(cb.distill, threads=arguments.threads)
        subset = pd.Series(texts).sample(1000, random_state=0)
        encoders[f"ours on {name}"] = fit(texts, teacher)
        encoders[f"ours on {name}, 256"] = fit(texts, teacher, dim=256)
        encoders[f"ours on {name}, 1,000 texts"] = fit(subset, teacher)
        encoders[f"ours on {name}, embeddings alone"] = fit(texts, embeddings=teacher.encode(texts))
    _common.print_table(
        [
            {"encoder": name} | {task: score(encoder.encode) for task, (_, score) in tasks.items()}
            for name, encoder in encoders.items()
        ]
    )


if __name__ == "__main__":
    main()
