"""Save one source-target map in the format that the command line and `cb.load` read."""

from pathlib import Path

from countbridge._bridge.fit import map_from_fit
from countbridge._bridge.model import FeatureSpec
from countbridge._bridge.stored import write_map
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.stored import read_counts
from countbridge._counting.weighting import column_totals
from countbridge._io.folders import link_duplicates
from countbridge._solvers.linear_map import read_fit
from countbridge._studies.bollegala.pair import read_pair
from countbridge._text.spec import TextSpec
from countbridge._text.vocabulary import read_vocab
from countbridge._workflow.step import step

with step(snakemake):
    inputs, params = snakemake.input, snakemake.params
    [out], (counts, _) = snakemake.output, read_counts(inputs.counts)
    context, weight = ContextSpec(**params.context), WeightSpec(**params.weight)
    feature_spec = FeatureSpec(read_vocab(inputs.vocab), column_totals(counts), context, weight)
    problem, text = read_pair(inputs.source, inputs.target, inputs.split), TextSpec(**params.text)
    rows = problem.split.rows_with_targets
    write_map(out, map_from_fit(problem, read_fit(inputs.fit), rows, feature_spec, text))
    link_duplicates(out, [inputs.source, inputs.fit, *Path(out).parents[2].glob("*/*/map")])
