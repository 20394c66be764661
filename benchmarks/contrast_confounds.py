"""Check that `contrast`'s defaults are robust to style, speakers and units that span groups.

Pass --un and --ecco to add two large corpora to those of nltk_data.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import _common
import _corpora
import numpy as np
import pandas as pd
from contrast_direction import subset_with_design
from contrast_false_findings import Row, most_frequent_words, show

import countbridge as cb
from countbridge._contrast.direction import add_q_values
from countbridge._contrast.regression import aggregate_by_unit, estimate_effect, partial_out
from countbridge._contrast.table import measure
from countbridge._native.threads import one_blas_thread

# For each language: the two poles of a semantic axis, and a concept.
DIRECTIONS = {
    "english": (["military", "army", "war"], ["health", "education", "children"], "peace"),
    "portuguese": (["amor", "coração", "paixão"], ["dinheiro", "negócio", "contos"], "morte"),
}
N_RANDOM_WORDS, N_PLANTED, N_ASSIGNMENTS, N_BOOTSTRAP_WORDS, N_SIMULATIONS = 99, 10, 3, 20, 50


def count_shifts(name: str, frame: pd.DataFrame, language: str, nltk_data: Path) -> Iterator[Row]:
    """Count the function, random and planted words that shift significantly over five periods.

    Each kind of word is adjusted for multiple comparisons separately.
    """
    positive, negative, concept = DIRECTIONS[language]
    result = cb.contrast(frame, by="year", words=[concept])
    counts, rng = result._embedded.counts, np.random.default_rng(0)
    stopwords = set(_corpora.texts(nltk_data, f"stopwords/{language}", "utf-8")[0].split())
    frequent = [word for word, _ in counts.most_common(1000) if word.isalpha()]
    content = [word for word in frequent if word not in {*stopwords, *positive, *negative, concept}]
    word_groups = {
        "function": [word for word in frequent if word in stopwords],
        "random": rng.choice(content, N_RANDOM_WORDS, replace=False).tolist(),
    }
    poles = {"axis": (positive, negative), "similarity": ([concept], [])}
    for kind, pole_words in poles.items():

        def table(contrast: object, words: list[str], kind: str = kind) -> pd.DataFrame:
            rows = [
                contrast.axis(word, positive, negative)
                if kind == "axis"
                else contrast.similarity(word, concept)
                for word in words
            ]
            return add_q_values(pd.concat(rows))

        row: Row = {"corpus": name, "test": kind}
        for group, words in word_groups.items():
            rows = table(result, words)
            significant = rows.loc[rows["excess_q"] <= 0.05, "word"].unique()
            row[f"{group} words"] = len(words)
            row[f"{group}: q"] = rows.loc[rows["q"] <= 0.05, "word"].nunique()
            row[f"{group}: excess_q"] = (
                " ".join(significant) if group == "function" else len(significant)
            )
        towards, away = (result._embedded.word_vectors(pole).sum(axis=0) for pole in pole_words)
        donors = np.argsort(result._embedded.word_vectors(content) @ (away - towards))[:N_PLANTED]
        donors = [content[i] for i in donors]
        planted = [word for word in word_groups["random"] if word not in donors][:N_PLANTED]
        planted_result = cb.contrast(swap_words(frame, planted, donors), by="year", words=[concept])
        rows = table(planted_result, planted)
        yield row | {
            f"of {N_PLANTED} planted: {q}": rows.loc[rows[q] <= 0.05, "word"].nunique()
            for q in ("q", "excess_q")
        }


def swap_words(frame: pd.DataFrame, words: list[str], donors: list[str]) -> pd.DataFrame:
    """Swap each word with its donor in the later half of the texts."""
    partner = dict(zip(words + donors, donors + words, strict=True))
    years = frame["year"].astype(int)
    later = frame.loc[years > years.median(), "text"].str.replace(
        rf"(?i)\b({'|'.join(partner)})\b",
        lambda match: partner.get(match[0].lower(), match[0]),
        regex=True,
    )
    return frame.assign(text=later.reindex(frame.index).fillna(frame["text"]))


def evaluate_random_speakers(name: str, frame: pd.DataFrame) -> Row:
    """Assign speakers to two groups at random, and report the false positive rate.

    It is measured with the inferred unit, and with each line as a unit.
    """
    words, speakers = (
        most_frequent_words(list(frame["text"][:2000])),
        pd.factorize(frame["speaker"])[0],
    )
    rates: dict[str | None, list[float]] = {None: [], "line": []}
    outcome = "inferred"
    for seed in range(N_ASSIGNMENTS):
        sides = np.random.default_rng(seed).permutation(speakers.max() + 1) % 2
        rows = (
            frame[["speaker", "text"]].assign(side=sides[speakers]).sample(frac=1, random_state=0)
        )
        for unit, unit_rates in rates.items():
            try:
                table = cb.contrast(rows, by="side", unit=unit, words=words).table
                unit_rates.append((table["q"] <= 0.05).mean())
            except cb.CountbridgeError as error:
                outcome = re.search(r"'speaker'", str(error)) and "rejected as ambiguous"
    return {
        "corpus": name,
        "speakers": speakers.max() + 1,
        "the unit is": outcome,
        "q ≤ 0.05, at worst": max(rates[None], default=np.nan),
        "with --unit line": max(rates["line"]),
    }


def split_into_sentences(texts: list[str], speakers: object = None) -> pd.DataFrame:
    speakers = range(len(texts)) if speakers is None else speakers
    frame = pd.DataFrame({"speaker": speakers, "text": map(_corpora.sentences, texts)})
    return frame.explode("text", ignore_index=True)


def split_in_two(texts: list[str]) -> pd.DataFrame:
    """Split each text at a random point into two rows, which share a unit but not a group."""
    cuts = (np.random.default_rng(0).uniform(0.1, 0.9, len(texts)) * list(map(len, texts))).astype(
        int
    )
    parts = [(text[:cut], text[cut:]) for text, cut in zip(texts, cuts, strict=True)]
    rows = [(i, *half) for i, halves in enumerate(parts) for half in enumerate(halves)]
    return pd.DataFrame(rows, columns=["speaker", "side", "text"])


def evaluate_coverage(name: str, frame: pd.DataFrame) -> Row:
    """Estimate the coverage of the confidence intervals by a cluster bootstrap.

    Units are resampled with replacement, so the true distance is the full corpus's uncorrected Σβ².
    """
    words = most_frequent_words(list(frame["text"][:2000]))
    result = cb.contrast(frame, by="side", unit="speaker", words=words)
    table, corpus, rng = (
        result.table.dropna(subset="low"),
        result._embedded,
        np.random.default_rng(0),
    )
    [term], design, covered = corpus.design.terms, corpus.design, []
    for word in words[:N_BOOTSTRAP_WORDS]:
        sample = corpus.document_means(word)
        units, groups = design.unit_ids[sample.documents], design.groups[sample.documents]
        rows = aggregate_by_unit(
            sample.means, sample.counts, units, 1.0 * groups, design.controls[sample.documents]
        )
        truth = estimate_effect(partial_out(rows)).squared_norm
        members = [np.flatnonzero(units == unit) for unit in np.unique(units)]
        for seed in range(N_SIMULATIONS):
            chosen = [members[unit] for unit in rng.integers(len(members), size=len(members))]
            indices, new_units = (
                np.concatenate(chosen),
                np.arange(len(chosen)).repeat(list(map(len, chosen))),
            )
            resampled, resampled_means = subset_with_design(
                corpus, sample, indices, unit_ids=new_units, groups=groups[indices]
            )
            measurement = measure(
                replace(resampled, spec=replace(corpus.spec, seed=seed)),
                word,
                resampled_means,
                term,
            )
            covered.append(measurement.low <= truth <= measurement.high)
    return {
        "corpus": name,
        "units": frame["speaker"].nunique(),
        "intervals": len(table),
        "that miss their estimate": (~table["distance"].between(table["low"], table["high"])).sum(),
        "simulations": len(covered),
        "that cover the truth": np.mean(covered),
    }


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--un", type=Path, help="the UN General Debate Corpus's folder TXT")
    parser.add_argument("--ecco", type=Path, help="a clone of ECCO-TCP")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    data = arguments.nltk_data
    addresses, novels = _corpora.load_addresses(data, "state_union"), _corpora.novels(data)
    films, stories = _corpora.texts(data, "movie_reviews/*/*.txt"), _common.reuters(data)
    dated = {
        "State of the Union": (addresses[["year", "text"]], "english"),
        "inaugural addresses": (
            _corpora.load_addresses(data, "inaugural")[["year", "text"]],
            "english",
        ),
        "Machado de Assis": (novels, "portuguese"),
    }
    by_speaker = {
        "State of the Union, by president": split_into_sentences(
            addresses["text"], addresses["president"]
        ),
        "State of the Union, by address": split_into_sentences(list(addresses["text"])),
        "film reviews": split_into_sentences(films[::10]),
        "Machado de Assis": split_into_sentences(list(novels["text"][::3])),
    }
    halved = {
        "State of the Union": split_in_two(list(addresses["text"])),
        "film reviews": split_in_two(films),
        "Reuters": split_in_two(stories[:3000]),
    }
    if arguments.un:
        un = _corpora.general_debate(arguments.un)
        dated["UN General Debate"] = un, "english"
        by_speaker["UN General Debate"] = un = un.rename(columns={"country": "speaker"})
        halved["UN General Debate"] = un.assign(side=un["year"] > 1995)
    if arguments.ecco:
        dated["ECCO-TCP"] = _corpora.ecco(arguments.ecco), "english"
    with one_blas_thread():
        show("Units in both groups", (evaluate_coverage(*item) for item in halved.items()))
        show(
            "Speakers assigned at random",
            (evaluate_random_speakers(*item) for item in by_speaker.items()),
        )
        rows = (row for name, item in dated.items() for row in count_shifts(name, *item, data))
        show("Axes and similarity over time", rows)


if __name__ == "__main__":
    main()
