"""Save a trained model, and log what made it and whether it has learnt.

The check uses gensim's scorer and its copy of WordSim-353, so that neither a new benchmark nor a
change to our evaluation trains anything again.
"""

import logging
import warnings
from dataclasses import asdict

from gensim.test.utils import datapath

from countbridge._space import Space
from countbridge._storage.atomic import StrPath
from countbridge._storage.trained import write_model
from countbridge._storage.vocab import read_vocab
from countbridge._training.model import TrainedModel, word_vectors
from countbridge._training.specs import TrainSpec, default_view


def save_trained(folder: StrPath, model: TrainedModel, spec: TrainSpec, vocab: StrPath) -> None:
    vectors = word_vectors(model, default_view(spec))
    write_model(folder, model, vectors, asdict(spec))
    print(f"Trained {spec.model} with the {spec.backend} backend: {spec}")
    if not spec.reproducible:
        print("Its threads raced, so another run will give slightly different vectors.")
    print(f"WordSim-353: {_word_sim(Space(read_vocab(vocab).words, vectors))}")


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
