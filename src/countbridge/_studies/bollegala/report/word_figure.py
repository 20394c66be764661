"""Figure 1: each word's frequency, error, neighbour rank and number of senses."""

from typing import Any

import pandas as pd

from countbridge._report.style import (
    GREY,
    INK,
    SKY,
    VERMILION,
    Images,
    drawing,
    log_axis,
    rendered_formats,
    say_empty,
)
from countbridge._studies.bollegala.paper import pair_title
from countbridge._studies.bollegala.study import Study, where


def draw_words(study: Study) -> Images:
    """Four panels against frequency rank, for the featured pair."""
    words, profile = study.words, study.word_profile
    with drawing(10, 6.6) as figure:
        (counts, errors), (ranks, senses) = panels = figure.subplots(2, 2, sharex=True)
        counts.plot(words["rank"], words["count"], color=INK)
        counts.set(title="(a) Frequency", ylabel="occurrences")
        _scatter(errors, words, profile, "error")
        errors.set(title="(b) Error", ylabel="RMSE per dimension")
        errors.set_ylim(bottom=0)
        _scatter(ranks, words, profile, "neighbour_rank")
        ranks.axhline(100, color=GREY, linestyle="--", linewidth=1, label="rank 100")
        ranks.set(title="(c) Neighbour rank", ylabel="rank of the true vector, by cosine")
        if study.wordnet_gap:
            say_empty(senses, f"(d) Senses do not apply:\n{study.wordnet_gap}")
        else:
            _scatter(senses, words, profile, "senses")
            senses.set(title="(d) Senses", ylabel="senses in WordNet")
        for axes in panels.flat:
            log_axis(axes, "x")
            axes.set_xlabel("frequency rank")
            axes.tick_params(labelbottom=True)
            axes.grid()
            if axes is not errors and axes.axison:
                log_axis(axes, "y")
        handles, labels = ranks.get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside lower center", ncols=4, markerscale=2)
        figure.suptitle(pair_title(*study.featured), fontweight="bold")
        return rendered_formats(figure)


def _scatter(axes: Any, words: pd.DataFrame, profile: pd.DataFrame, column: str) -> None:
    train, test = where(words, split="train"), where(words, split="test")
    # As an image, the dots keep the SVG small at any size of vocabulary.
    axes.plot(
        train["rank"],
        train[column],
        ".",
        color=SKY,
        markersize=4.5,
        markeredgewidth=0,
        alpha=0.7,
        rasterized=True,
        label="training word",
    )
    axes.plot(test["rank"], test[column], "x", color=VERMILION, markersize=3, label="test word")
    trend = profile.dropna(subset=column)
    axes.plot(trend["rank"], trend[column], color=INK, label="median of training words")
