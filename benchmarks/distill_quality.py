"""Score `distill` beside its teacher and model2vec, on sentence similarity and classification.

Each encoder is fitted on a task's training texts, without their labels, and scored on every task's
test texts. It needs the extra `encoders`, and model2vec[distill].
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
SHOTS, DRAWS = 5, 5

Encode = Callable[[list[str]], np.ndarray]


class Task(NamedTuple):
    texts: list[str]  # to fit on
    score: Callable[[Encode], float]


class Remembering:
    """The teacher, which embeds no text twice."""

    def __init__(self, model: Any) -> None:
        self._model, self._known = model, {}
        self.tokenizer, self.max_seq_length = model.tokenizer, model.max_seq_length

    def encode(self, texts: list[str]) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._model.encode(new), strict=True))
        return np.array([self._known[text] for text in texts])


def similarity(test: pd.DataFrame, encode: Encode) -> float:
    first, second = (normalize(encode(test[column].tolist())) for column in (0, 1))
    return spearmanr(np.sum(first * second, axis=1), test[2]).statistic


def few_shot(train: pd.DataFrame, test: pd.DataFrame, encode: Encode) -> float:
    """The accuracy of the nearest class mean, over several draws of each class's examples."""
    asked, accuracies = normalize(encode(test["text"].tolist())), []
    for seed in range(DRAWS):
        shots = train.sample(frac=1, random_state=seed).groupby("category").head(SHOTS)
        vectors = pd.DataFrame(normalize(encode(shots["text"].tolist())))
        means = vectors.groupby(shots["category"].to_numpy()).mean()
        predicted = means.index[(asked @ normalize(means).T).argmax(axis=1)]
        accuracies.append(np.mean(predicted == test["category"]))
    return float(np.mean(accuracies))


def reuters(nltk_data: Path) -> list[pd.DataFrame]:
    """The training and test stories that have one topic, cut to 1,000 characters."""
    folder, parts = nltk_data / "corpora/reuters", {"training": [], "test": []}
    for name, *topics in map(str.split, (folder / "cats.txt").read_text().splitlines()):
        if len(topics) == 1:
            text = " ".join(html.unescape((folder / name).read_text("latin-1")).split())
            parts[name.partition("/")[0]].append((text[:1000], topics[0]))
    return [pd.DataFrame(rows, columns=["text", "category"]) for rows in parts.values()]


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--sts", type=Path, required=True, help="has stsb-en-{train,test}.csv")
    parser.add_argument("--banking", type=Path, required=True, help="has {train,test}.csv")
    arguments = parser.parse_args()
    train, test = (
        pd.read_csv(arguments.sts / f"stsb-en-{part}.csv", header=None)
        for part in ("train", "test")
    )
    tasks = {"sts": Task([*train[0], *train[1]], partial(similarity, test))}
    banking = [pd.read_csv(arguments.banking / f"{part}.csv") for part in ("train", "test")]
    for name, (train, test) in {
        "banking": banking,
        "reuters": reuters(arguments.nltk_data),
    }.items():
        tasks[name] = Task(train["text"].tolist(), partial(few_shot, train, test))

    teacher = Remembering(SentenceTransformer(MODEL))
    encoders = {"teacher": teacher}
    for width in 256, 384:
        encoders[f"model2vec, {width}"] = model2vec_distill(MODEL, pca_dims=width)
    for name, (texts, _) in tasks.items():
        fit = partial(cb.distill, threads=arguments.threads)
        some = pd.Series(texts).sample(1000, random_state=0)
        encoders[f"ours on {name}"] = fit(texts, teacher)
        encoders[f"ours on {name}, 256"] = fit(texts, teacher, dim=256)
        encoders[f"ours on {name}, 1,000 texts"] = fit(some, teacher)
        encoders[f"ours on {name}, embeddings alone"] = fit(texts, embeddings=teacher.encode(texts))
    _common.show(
        [
            {"encoder": name} | {task: score(each.encode) for task, (_, score) in tasks.items()}
            for name, each in encoders.items()
        ]
    )


if __name__ == "__main__":
    main()
