"""What made a trained model, and whether it has learnt.

The check uses gensim's scorer and its copy of WordSim-353, so that neither a new benchmark nor a
change to our evaluation trains anything again.
"""

import logging
import warnings

from gensim.test.utils import datapath

from countbridge._spaces.space import Space
from countbridge._training.spec import TrainSpec


def training_summary(space: Space, spec: TrainSpec) -> str:
    """A few lines for the log of a training job."""
    raced = "Its threads raced, so another run will give slightly different vectors.\n"
    return (
        f"Trained {spec.model} with the {spec.backend} backend: {spec}\n"
        + raced * (not spec.reproducible)
        + f"WordSim-353: {_word_sim(space)}"
    )


def _word_sim(space: Space) -> str:
    logging.getLogger("gensim").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            _, spearman, unknown = space.to_gensim().evaluate_word_pairs(
                datapath("wordsim353.tsv"), restrict_vocab=len(space)
            )
    except ValueError:
        return "NA, since the vocabulary covers fewer than two of its pairs"
    return f"Spearman {spearman.statistic:.3f} on {100 - unknown:.0f}% of its pairs"
