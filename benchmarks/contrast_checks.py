"""Measure the false positive rate and the power of `contrast`.

Placebo tests label whole speeches of Congress at random. Synthetic change is planted in the default
corpus and in Reuters: the documents are split at random, and in one half, each of 30 words replaces
some occurrences of another word of similar frequency. Human ratings of semantic change come from
SemEval-2020 Task 1.

The method was developed on planted change and on SemCor, not on those ratings.
"""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import _common
import _semcor
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import countbridge as cb
from countbridge._contrast.table import measure
from countbridge._native.threads import one_blas_thread

N_PLACEBOS, N_PLANTED = 1000, 30

Texts = list[list[str]]


def run_placebos(folder: Path) -> None:
    """Print the false positive rate and interval coverage under random labels."""
    speeches = pd.read_table(folder / "congress_speeches.tsv")
    common_options = {
        "words": ["immigration"],
        "vectors": cb.read_vectors(folder / "congress_vectors.txt"),
    }
    _common.print_table(
        [cb.contrast(speeches, by=by, **common_options).table.iloc[0] for by in ("party", "gender")]
    )
    rng, n_speeches, rows = np.random.default_rng(0), len(speeches), []
    speeches["speaker"] = rng.integers(60, size=n_speeches)
    ideology = speeches["nominate_dim1"].to_numpy()
    cases = {
        "balanced": (lambda: rng.random(n_speeches) < 0.5, {}),
        "1 in 10": (lambda: rng.random(n_speeches) < 0.1, {}),
        "5 of 400": (lambda: rng.permutation(n_speeches) < 5, {}),
        "with controls": (lambda: rng.random(n_speeches) < 0.5, {"control": ["party", "gender"]}),
        "correlated with a control": (
            lambda: rng.random(n_speeches) < 0.5 + 0.45 * ideology,
            {"control": ["nominate_dim1"]},
        ),
        "within units": (lambda: rng.random(n_speeches) < 0.5, {"unit": "speaker"}),
    }
    for name, (sample_labels, options) in cases.items():
        embedded = cb.contrast(
            speeches.assign(label=sample_labels()), by="label", **common_options, **options
        )._embedded
        sample, [term], results = embedded.document_means("immigration"), embedded.design.terms, []
        for seed in range(N_PLACEBOS):
            design = replace(embedded.design, groups=sample_labels().astype(np.intp))
            placebo = replace(embedded, design=design, spec=replace(embedded.spec, seed=seed))
            results.append(vars(measure(placebo, "immigration", sample, term)))
        table = pd.DataFrame(results).dropna()
        covered = (table["low"] <= 0) & (table["high"] >= 0)
        rates = {"p ≤ 0.05": (table["p"] <= 0.05).mean(), "covers 0": covered.mean()}
        rows.append({"placebo": name, "trials": len(table), **rates})
    _common.print_table(rows)


def plant_change(
    texts: Texts, half: NDArray[np.bool_], fraction: float, count_range: tuple[int, int]
) -> tuple[Texts, list[str]]:
    """In `half` of the texts, replace a `fraction` of some words' occurrences with other words.

    Returns the new texts, and the words that gained a sense. Their frequencies span `count_range`.
    """
    rng, frequencies = np.random.default_rng(1), Counter(word for text in texts for word in text)
    renamed: dict[str, str] = {}
    for count in np.geomspace(*count_range, N_PLANTED):
        candidates = sorted(frequencies, key=lambda word: abs(frequencies[word] - count))[:10]
        word, other = rng.choice(candidates, 2, replace=False).tolist()
        renamed[other] = word
        del frequencies[word], frequencies[other]
    return [
        [renamed[w] if is_changed and w in renamed and rng.random() < fraction else w for w in text]
        for text, is_changed in zip(texts, half, strict=True)
    ], list(renamed.values())


def evaluate_planted_change(name: str, texts: Texts, count_range: tuple[int, int]) -> None:
    """Print how many planted changes are detected, and whether `change` depends on frequency."""
    half, rows = np.random.default_rng(0).random(len(texts)) < 0.5, []
    for fraction in (0, 0.5, 1):
        changed, words = plant_change(texts, half, fraction, count_range)
        frame = pd.DataFrame({"text": map(" ".join, changed), "half": half})
        table = cb.contrast(frame, by="half", tokenized=True).table.dropna()
        is_planted = table["word"].isin(words)
        rows.append(
            {
                name: f"{fraction:.0%} renamed",
                "words": len(table),
                "planted in the top 50": is_planted[:50].sum(),
                "q ≤ 0.05": (table["q"] <= 0.05).sum(),
                "planted with q ≤ 0.05": (table["q"][is_planted] <= 0.05).sum(),
                "planted with excess_q ≤ 0.05": (table["excess_q"][is_planted] <= 0.05).sum(),
                "Spearman with count": table["change"].corr(table["occurrences"], "spearman"),
                "Pearson with log count": table["change"].corr(np.log(table["occurrences"])),
            }
        )
    _common.print_table(rows)


def evaluate_semeval(folder: Path, vectors: Path) -> None:
    """Print the Spearman correlations with the SemEval-2020 ratings."""
    rated = pd.read_table(folder / "english_change.tsv", names=["word", "rating"])
    files, rows = sorted(folder.glob("english_*.txt")), []
    for name, source in {"trained on the corpus": None, "Google News": vectors}.items():
        result = cb.contrast(files, by="file", words=rated["word"], vectors=source, tokenized=True)
        scores = result.table[["change", "distance"]].corrwith(rated["rating"], method="spearman")
        rows.append({"Spearman with ratings, vectors": name, **scores})
    _common.print_table(rows)


def evaluate_semcor(nltk_data: Path) -> None:
    """Print the Spearman correlations with SemCor's sense differences."""
    rows = []
    for genre, sentences, grades in _semcor.genre_contrasts(nltk_data):
        sentences = sentences[["group", "text"]]
        table = cb.contrast(sentences, by="group", words=grades, tokenized=True).table
        scores = table[["change", "distance"]].corrwith(
            pd.Series(grades.values()), method="spearman"
        )
        rows.append({"Spearman with SemCor": genre, "words": len(grades), **scores})
    _common.print_table(rows)


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("meaning", type=Path, help="the folder that CONTRIBUTING.md describes")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    with one_blas_thread():
        run_placebos(arguments.meaning)
    evaluate_semcor(arguments.nltk_data)
    evaluate_semeval(arguments.meaning, arguments.nltk_data / _common.NEWS_VECTORS)
    evaluate_planted_change(
        "Reuters", list(map(cb.tokenize, _common.reuters(arguments.nltk_data))), (50, 3000)
    )
    evaluate_planted_change(
        "default corpus", _common.split_into_documents(arguments.corpus, 100_000), (100, 10_000)
    )


if __name__ == "__main__":
    main()
