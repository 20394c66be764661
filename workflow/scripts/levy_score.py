"""Score one matrix or trained model under each of the settings that share it."""

from countbridge._counting.stored import read_explicit
from countbridge._evaluation.benchmarks import read_benchmarks
from countbridge._evaluation.scores import write_scores
from countbridge._studies.levy.scores import score_settings
from countbridge._studies.levy.setting import Setting
from countbridge._text.vocabulary import read_vocab
from countbridge._training.model import read_model
from countbridge._workflow.step import step

with step(snakemake):
    files, views = snakemake.input, [Setting(**each) for each in snakemake.params.views]
    model = (read_explicit if views[0].method == "ppmi" else read_model)(files.model)
    words, benchmarks = read_vocab(files.vocab).words, read_benchmarks(files.benchmarks)
    scores = score_settings(model, views, words, benchmarks, snakemake.threads)
    write_scores(snakemake.output[0], scores)
