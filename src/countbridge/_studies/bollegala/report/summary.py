"""What opens the report: the main results in words, and how far they carry to ukWaC."""

from collections.abc import Iterator

import pandas as pd

from countbridge._report.blocks import Block, Bullets, Notice, Paragraph, Table
from countbridge._report.numbers import fixed, listed, percent, signed, span, whole
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.outputs import Setup
from countbridge._studies.bollegala.paper import pair_title, title
from countbridge._studies.bollegala.study import FEWEST_ITEMS, Study, where
from countbridge._studies.claims import seeds_note

_FEW_TEST_WORDS = 100
_LARGE_SHARE = 1 / 3
_CORPORA = {
    "nltk": "a mixture of news, fiction, the Bible, speeches, film reviews and web text from NLTK",
    "quick": "some Wikipedia articles and Australian news, from gensim's test data",
    "text8": "text8, from Wikipedia",
    "wikitext103": "WikiText-103, from Wikipedia",
}


def headlines(study: Study, claims: pd.DataFrame) -> list[Block]:
    """The opening paragraph and the main results."""
    facts, counts = study.facts, where(claims, origin="paper")["verdict"].value_counts()
    holds, fails, unclear = (counts.get(name, 0) for name in ("holds", "fails", "unclear"))
    opening = (
        "Can a linear map C turn a word's co-occurrence counts into its trained embedding? This "
        "run repeats the study of Bollegala, Hayashi and Kawarabayashi (2017) on "
        f"{facts['tokens']:,} occurrences of {facts['words']:,} distinct words. The paper's "
        f"ukWaC had about {paper.TOKENS // 10**9} billion of {paper.WORDS:,}. Of the "
        f"paper's {counts.sum()} claims below, the evidence here supports {holds}, goes against "
        f"{fails} and leaves {unclear} unclear. The other {len(claims) - counts.sum()} are our "
        "own. A claim that fails here may still hold for ukWaC."
    )
    scale = (
        "Every error on this page is an RMSE per dimension: the root of the mean squared error "
        f"over words and dimensions, as in the paper's Table 2. {seeds_note(claims)}"
    )
    blocks: list[Block] = [Paragraph(opening), Bullets(list(_results(study))), Paragraph(scale)]
    if (words := facts["further"] or facts["test"]) < _FEW_TEST_WORDS:
        caution = f"There are only {words} {study.judges}, so intervals and verdicts are rough."
        blocks.append(Notice(caution))
    return blocks


def against_ukwac(study: Study, setup: Setup) -> list[Block]:
    """The chapter that sets this run's size and methods beside the paper's."""
    facts = study.facts
    rows = [
        ("Tokens (here, of vocabulary words)", facts["tokens"], paper.TOKENS),
        ("Vocabulary", facts["words"], paper.WORDS),
        ("Tokens per word", facts["tokens"] / facts["words"], paper.TOKENS / paper.WORDS),
        ("Occurrences of the rarest word", facts["least_count"], paper.MIN_COUNT),
        ("Window", setup.window, paper.WINDOW),
        ("Target dimensions", setup.dimensions, paper.DIMENSIONS),
        ("Validation words", facts["validation"], paper.HELD_OUT_WORDS),
        ("Test words", facts["test"], paper.HELD_OUT_WORDS),
        ("Most passes on the benchmarks", max(study.benchmarks["passes"], default=0), paper.PASSES),
    ]
    table = Table(
        "This run beside the paper's.",
        ("", "here", "published", "ratio"),
        [(name, whole(ours), whole(its), f"{ours / its:.2g}") for name, ours, its in rows],
        published=(2,),
    )
    tests = where(study.words, split="test")["count"]
    points = [
        f"The median test word occurs {whole(tests.median())} times here. The paper's test words "
        f"are among the most frequent {percent(paper.TEST_RANKS / paper.WORDS)} of its vocabulary. "
        "The fewer times a word occurs, the noisier are both its counts and its trained vector.",
        "The paper trained with the original word2vec and GloVe programs, and fitted with Vowpal "
        "Wabbit. This run uses other implementations and its own SGD, so the best λ and number "
        "of passes need not agree even on the same corpus.",
        "Intervals resample words or benchmark items, and leave out the variation between corpora.",
    ]
    if facts["words"] < paper.WORDS / 2:
        points.insert(
            1,
            f"Neighbours and answers to analogies are sought among {facts['words']:,} words, so a "
            "high rank is easier to reach than in the paper.",
        )
    text = _CORPORA.get(
        setup.corpus or "", "that of the input files listed at the end of this page"
    )
    kinds = f"ukWaC is a crawl of English web pages in the .uk domain. The text here is {text}."
    return [Paragraph(kinds), table, Bullets(points)]


def _results(study: Study) -> Iterator[str]:
    plain, unit = (where(study.further_rmse, method=method) for method in ("sgd", "sgd_unit"))
    best = plain.sort_values("r2", ascending=False, kind="stable").iloc[0]
    by_source = (f"{title(s)} {_r2(plain, s)}" for s in study.sources)
    yield (
        f"On unseen words the best map is {pair_title(best['source'], best['target'])}, with R² "
        f"{fixed(best['r2'], 2)}. By source, R² is: {'; '.join(by_source)}. At 0, a map does no "
        "better than the mean vector."
    )
    by_source = (f"{title(s)} {_r2(unit, s)}" for s in study.sources)
    yield f"With source rows scaled to unit length, R² is: {'; '.join(by_source)}."
    for name, worst in {"test words": study.outliers, study.judges: study.further_outliers}.items():
        if len(swayed := worst[worst["share"] > _LARGE_SHARE]):
            pairs = listed(pair_title(row.source, row.target) for row in swayed.itertuples())
            yield (
                f"One of the {name} ({listed(f'“{word}”' for word in swayed['word'].unique())}) "
                f"makes {span(swayed['share'], percent)} of the squared error of {pairs}, so those "
                "errors say little of a typical word."
            )
    source = study.featured[0]
    chosen = where(study.benchmarks, source=source, metric="spearman").dropna(subset="delta")
    chosen = chosen[chosen["covered"] >= FEWEST_ITEMS]
    chosen = chosen[chosen["chosen"].astype(bool) & (chosen["benchmark"] != "semeval")]
    if len(chosen):
        seen, unseen = (where(chosen, setting=s)["delta"].mean() for s in ("in_sample", "held_out"))
        yield (
            f"From {title(source)}, similarity scores differ from the original's by {signed(seen)} "
            f"on average in-sample, as the paper measures them, and by {signed(unseen)} with the "
            f"benchmarks' words held out of the fit ({chosen['benchmark'].nunique()} benchmarks; "
            f"{listed(map(title, study.targets))})."
        )


def _r2(errors: pd.DataFrame, source: str) -> str:
    return span(where(errors, source=source)["r2"], lambda value: fixed(value, 2))
