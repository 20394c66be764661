"""The tables about kinds of words. Table 3 stands beside the paper's values."""

import math

from countbridge._report.blocks import Table
from countbridge._report.numbers import fixed, interval, p_value, percent, whole
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.paper import title
from countbridge._studies.bollegala.report.error_layouts import PAIR, UNPUBLISHED
from countbridge._studies.bollegala.study import Study, only, where


def coverage(study: Study) -> Table:
    """The share of the corpus that each file of vectors covers."""
    rows = [
        (
            row.target,
            *map(whole, (row.dimensions, row.words)),
            *map(percent, (row.word_share, row.token_share)),
        )
        for row in where(study.coverage, kind="file").itertuples()
    ]
    return Table(
        "Targets from files of vectors, and the words that they share with the corpus.",
        ("Target", "dimensions", "shared words", "of the vocabulary", "of its occurrences"),
        rows,
        note="Each is split, fitted and scored on its shared words alone, so its numbers of words "
        "differ from those above.",
    )


def further_parts_of_speech(study: Study) -> Table:
    """The size of the effect of part of speech, on the words that decide that claim."""
    rows = []
    for source, target in study.pairs if len(study.further_pos) else ():
        errors = where(study.further_pos, source=source, target=target)
        test = only(study.further_pos_anova, source=source, target=target)
        rows.append(
            (
                *(title(target), title(source)),
                *(fixed(only(errors, pos=pos)["rmse"]) for pos in paper.PARTS_OF_SPEECH),
                interval(*test[["eta2", "eta2_low", "eta2_high"]]),
            )
        )
    return Table(
        f"RMSE per dimension of the {study.judges}, by part of speech.",
        (*PAIR, *(f"{pos}s" for pos in paper.PARTS_OF_SPEECH), "η²"),
        rows,
        labels=2,
        note="η² is the share of the variance in words' errors that part of speech explains, with "
        "its 95% interval.",
    )


def parts_of_speech(study: Study) -> Table:
    """Table 3: errors by part of speech."""
    rows, sizes = [], {}
    for source, target in study.pairs if len(study.pos) else ():
        cells = [title(target), title(source)]
        published = paper.ERRORS_BY_POS.get((source, target), UNPUBLISHED)
        for pos, theirs in zip(paper.PARTS_OF_SPEECH, published, strict=True):
            found = only(study.pos, source=source, target=target, pos=pos)
            sizes[pos] = 0 if math.isnan(found["words"]) else found["words"]
            cells += [fixed(found["rmse_per_dim"]), fixed(theirs)]
        test = only(study.pos_anova, source=source, target=target)
        rows.append((*cells, fixed(test["f"], 2), p_value(test["p"]), p_value(test["p_holm"])))
    headings = (f"{pos.capitalize()}s ({sizes.get(pos, 0)})" for pos in paper.PARTS_OF_SPEECH)
    return Table(
        "Table 3. Test RMSE per dimension, by the part of speech of a word's first WordNet sense.",
        (*PAIR, *("here", "publ.") * 4, "F", "p", "Holm p"),
        rows,
        labels=2,
        spans=(("", 2), *((heading, 2) for heading in headings), ("ANOVA", 3)),
        published=(3, 5, 7, 9),
        note="The number of test words is in brackets. Of a word's first senses as noun, verb, "
        "adjective and adverb, the one that WordNet has most often tagged counts.",
    )


def polysemy(study: Study) -> Table:
    """The correlation of senses and error."""
    rows = []
    for source, target in () if study.wordnet_gap else study.pairs:
        cells = [title(target), title(source)]
        for split in ("train", "test"):
            found = only(study.polysemy, source=source, target=target, split=split)
            cells += [whole(found["words"]), interval(*found[["rho", "low", "high"]])]
        rows.append(cells)
    return Table(
        "Spearman's correlation of a word's number of senses and its error, at like frequency.",
        (*PAIR, "words", "ρ", "words", "ρ"),
        rows,
        labels=2,
        spans=(("", 2), ("Training words", 2), ("Test words", 2)),
        note="Brackets are 95% intervals.",
    )


def ranks(study: Study) -> Table:
    """The neighbour ranks of true vectors."""
    rows = []
    for source, target in study.pairs:
        cells = [title(target), title(source)]
        for split, band in (("train", "frequent"), ("train", "all"), ("test", "all")):
            found = only(study.ranks, source=source, target=target, split=split, band=band)
            cells += [whole(found["median_rank"]), percent(found["top100"])]
        rows.append(cells)
    frequent = where(study.ranks, band="frequent")["up_to"].max()
    return Table(
        "The rank of a word's true vector among the neighbours of its prediction.",
        (*PAIR, *("median", "in top 100") * 3),
        rows,
        labels=2,
        spans=(("", 2), (f"Training, top {frequent:,}", 2), ("Training, all", 2), ("Test", 2)),
        note=f"Ranks are by cosine, among all {study.facts['words']:,} words.",
    )


def groups(study: Study) -> Table:
    """The permutation tests of the word groups."""
    rows = [
        (
            title(test.target),
            title(test.source),
            test.group,
            f"{test.words} of {test.listed}",
            *map(fixed, (test.cosine, test.chance, test.chance_high)),
            p_value(test.p),
        )
        for test in where(study.group_tests, source=study.featured[0]).itertuples()
    ]
    return Table(
        "The mean cosine between a group's rows of C, and between those of random groups.",
        (*PAIR, "Group", "words known", "cosine", "mean", "95th percentile", "p"),
        rows,
        labels=3,
        spans=(("", 5), ("Random groups", 2), ("", 1)),
        note="Random groups match the group's frequencies. A group needs three known words. The "
        "p-values are not adjusted. `tables/group_tests.tsv` has every source.",
    )
