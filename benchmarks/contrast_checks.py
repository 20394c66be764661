"""Whether `contrast` finds what is there, and nothing else.

Placebos label whole speeches of Congress at random. Change is planted in the default corpus and in
Reuters: the documents are split at random, and in one half, some uses of another word, about as
frequent, are renamed to each of 30 words. The ratings are those of SemEval-2020 Task 1.
The method was developed on planted change and on SemCor, and not on those ratings.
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

PLACEBOS, PLANTED = 1000, 30

Texts = list[list[str]]


def placebos(folder: Path) -> None:
    speeches = pd.read_table(folder / "congress_speeches.tsv")
    asked = {"words": ["immigration"], "vectors": cb.read_vectors(folder / "congress_vectors.txt")}
    _common.show(
        [cb.contrast(speeches, by=by, **asked).table.iloc[0] for by in ("party", "gender")]
    )
    rng, count, rows = np.random.default_rng(0), len(speeches), []
    speeches["speaker"] = rng.integers(60, size=count)
    ideology = speeches["nominate_dim1"].to_numpy()
    cases = {
        "balanced": (lambda: rng.random(count) < 0.5, {}),
        "1 in 10": (lambda: rng.random(count) < 0.1, {}),
        "5 of 400": (lambda: rng.permutation(count) < 5, {}),
        "with controls": (lambda: rng.random(count) < 0.5, {"control": ["party", "gender"]}),
        "tied to a control": (
            lambda: rng.random(count) < 0.5 + 0.45 * ideology,
            {"control": ["nominate_dim1"]},
        ),
        "within units": (lambda: rng.random(count) < 0.5, {"unit": "speaker"}),
    }
    for name, (draw, options) in cases.items():
        embedded = cb.contrast(
            speeches.assign(label=draw()), by="label", **asked, **options
        )._embedded
        sample, [term], found = embedded.document_means("immigration"), embedded.design.terms, []
        for seed in range(PLACEBOS):
            design = replace(embedded.design, groups=draw().astype(np.intp))
            placebo = replace(embedded, design=design, spec=replace(embedded.spec, seed=seed))
            found.append(vars(measure(placebo, "immigration", sample, term)))
        table = pd.DataFrame(found).dropna()
        covered = (table["low"] <= 0) & (table["high"] >= 0)
        shares = {"p ≤ 0.05": (table["p"] <= 0.05).mean(), "covers 0": covered.mean()}
        rows.append({"placebo": name, "trials": len(table), **shares})
    _common.show(rows)


def plant(
    texts: Texts, half: NDArray[np.bool_], share: float, counts: tuple[int, int]
) -> tuple[Texts, list[str]]:
    rng, seen = np.random.default_rng(1), Counter(word for text in texts for word in text)
    renamed: dict[str, str] = {}
    for count in np.geomspace(*counts, PLANTED):
        near = sorted(seen, key=lambda word: abs(seen[word] - count))[:10]
        word, other = rng.choice(near, 2, replace=False).tolist()
        renamed[other] = word
        del seen[word], seen[other]
    return [
        [renamed[w] if is_changed and w in renamed and rng.random() < share else w for w in text]
        for text, is_changed in zip(texts, half, strict=True)
    ], list(renamed.values())


def planted(name: str, texts: Texts, counts: tuple[int, int]) -> None:
    half, rows = np.random.default_rng(0).random(len(texts)) < 0.5, []
    for share in (0, 0.5, 1):
        changed, words = plant(texts, half, share, counts)
        frame = pd.DataFrame({"text": map(" ".join, changed), "half": half})
        table = cb.contrast(frame, by="half", tokenized=True).table.dropna()
        is_planted = table["word"].isin(words)
        rows.append(
            {
                name: f"{share:.0%} renamed",
                "words": len(table),
                "planted in the top 50": is_planted[:50].sum(),
                "q ≤ 0.05": (table["q"] <= 0.05).sum(),
                "planted with q ≤ 0.05": (table["q"][is_planted] <= 0.05).sum(),
                "planted with excess_q ≤ 0.05": (table["excess_q"][is_planted] <= 0.05).sum(),
                "Spearman with count": table["change"].corr(table["occurrences"], "spearman"),
                "Pearson with its log": table["change"].corr(np.log(table["occurrences"])),
            }
        )
    _common.show(rows)


def ratings(folder: Path, vectors: Path) -> None:
    rated = pd.read_table(folder / "english_change.tsv", names=["word", "rating"])
    files, rows = sorted(folder.glob("english_*.txt")), []
    for name, given in {"trained on the corpus": None, "Google News": vectors}.items():
        found = cb.contrast(files, by="file", words=rated["word"], vectors=given, tokenized=True)
        scores = found.table[["change", "distance"]].corrwith(rated["rating"], method="spearman")
        rows.append({"Spearman with ratings, vectors": name, **scores})
    _common.show(rows)


def senses(nltk_data: Path) -> None:
    rows = []
    for genre, sentences, grades in _semcor.genre_contrasts(nltk_data):
        sentences = sentences[["group", "text"]]
        table = cb.contrast(sentences, by="group", words=grades, tokenized=True).table
        scores = table[["change", "distance"]].corrwith(
            pd.Series(grades.values()), method="spearman"
        )
        rows.append({"Spearman with SemCor": genre, "words": len(grades), **scores})
    _common.show(rows)


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("meaning", type=Path, help="the folder that CONTRIBUTING.md describes")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    with one_blas_thread():
        placebos(arguments.meaning)
    senses(arguments.nltk_data)
    ratings(arguments.meaning, arguments.nltk_data / _common.NEWS_VECTORS)
    planted("Reuters", list(map(cb.tokenize, _common.reuters(arguments.nltk_data))), (50, 3000))
    planted("default corpus", _common.documents(arguments.corpus, 100_000), (100, 10_000))


if __name__ == "__main__":
    main()
