"""Score one PPMI matrix or trained model under each of the Levy study's settings that use it.

These settings, the param `views`, differ only in how they post-process the vectors.
"""

from countbridge._counting.stored import read_explicit
from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import write_scores
from countbridge._studies.levy.scores import score_settings
from countbridge._studies.levy.setting import Setting
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_model
from countbridge._workflow.step import step

with step(snakemake):
    inputs, settings = snakemake.input, [Setting(**fields) for fields in snakemake.params.views]
    model = (read_explicit if settings[0].method == "ppmi" else read_model)(inputs.model)
    words, benchmarks = read_vocab(inputs.vocab).words, read_benchmarks(inputs.benchmarks)
    scores = score_settings(model, settings, words, benchmarks, snakemake.threads)
    write_scores(snakemake.output[0], scores)
