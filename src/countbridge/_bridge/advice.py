"""What a map's scores mean, and what to do about them, in plain sentences."""

from collections.abc import Iterator

from countbridge._bridge.fitted import Band, FittedMap

_TYPICAL_OCCURRENCES = 8
_GOOD_RANK, _ROUGH_RANK_SHARE = 10, 0.1
_AMPLE_WORDS, _AMPLE_TOKEN_SHARE = 10_000, 0.85


def advice(fitted: FittedMap) -> Iterator[str]:
    """How good the map is, against what, and what would improve it."""
    words, bands = (
        fitted.summary.training_words,
        [band for band in fitted.bands if band.occurrences],
    )
    if not bands:
        yield "Too few words were held out to measure this map. Give it more text."
        return
    band = min(bands, key=lambda each: abs(each.occurrences - _TYPICAL_OCCURRENCES))
    yield (
        f"This map is {_grade(band, words)}. Shown {_times(band)} of a word that it had not "
        f"learnt, it typically put the true word in place {band.median_rank:,.0f} of {words:,}, "
        f"where chance gives {words // 2:,}. Its cosine with the true vector was "
        f"{band.cosine:.2f}, against {band.cosine_of_mean:.2f} for giving every word the average "
        "vector."
    )
    if good := next((each for each in bands if _grade(each, words) == "good"), None):
        yield f"From {_times(good)} on, the true word was typically among the {_GOOD_RANK} nearest."
    else:
        yield "Treat its vectors as hints of a word's topic, and not of its exact meaning."
    if not (spelt := fitted.bands[0]).occurrences:
        yield f"Spelling alone, through related words, reached place {spelt.median_rank:,.0f}."
    yield "Names and codes tend to do worse, so check each word's expected_cosine after `induce`."
    yield "To improve it, " + "; ".join(_remedies(fitted)) + "."


def _grade(band: Band, words: int) -> str:
    if band.median_rank > _ROUGH_RANK_SHARE * words:
        return "poor"
    is_good = band.median_rank <= _GOOD_RANK and band.cosine > band.cosine_of_mean
    return "good" if is_good else "rough"


def _times(band: Band) -> str:
    return f"{band.occurrences} occurrence{'s' * (band.occurrences > 1)}"


def _remedies(fitted: FittedMap) -> Iterator[str]:
    summary = fitted.summary
    if summary.training_words < _AMPLE_WORDS:
        yield f"add text of a similar kind, as it learnt from only {summary.training_words:,} words"
    if summary.token_share < _AMPLE_TOKEN_SHARE:
        yield f"use vectors that know more of your text than {summary.token_share:.0%}"
    if summary.recipe != "best" or not fitted.spelling:
        yield "use the default recipe, with spelling"
    yield "give `induce` more occurrences of the words that matter to you"
