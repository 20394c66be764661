"""From the scores and fits on disk to the study's tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from countbridge._evaluation.scored import Scored
from countbridge._pipeline.levy import map_tables, tables
from countbridge._pipeline.levy.claims import claim_table
from countbridge._pipeline.levy.scorebook import ScoreBook
from countbridge._pipeline.levy.setting import Setting
from countbridge._progress import track
from countbridge._storage.atomic import StrPath
from countbridge._storage.scores import read_scores
from countbridge._storage.tables import read_table, write_table


def write_score_tables(
    scores: Iterable[StrPath], settings: Sequence[Setting], seed: int, out: Mapping[str, StrPath]
) -> None:
    by_name = dict(_compact_scores(scores))
    book = ScoreBook({setting: by_name[setting.name] for setting in settings}, seed)
    makers = {
        "levy": tables.score_table,
        "levy_best": tables.best_table,
        "levy_effects": tables.effect_table,
        "levy_eig": tables.eig_table,
        "levy_corpus": tables.corpus_table,
        "levy_claims": claim_table,
    }
    for name, make in track(makers.items(), "tables"):
        write_table(out[name], make(book))


def write_map_tables(
    fits: Mapping[Setting, StrPath], seed: int, out: Mapping[str, StrPath]
) -> None:
    errors = map_tables.MapErrors({source: read_table(fit) for source, fit in fits.items()}, seed)
    write_table(out["levy_maps"], map_tables.map_table(errors))
    write_table(out["levy_sources"], map_tables.source_table(errors))
    write_table(out["levy_shift"], map_tables.shift_table(errors))


def _compact_scores(folders: Iterable[StrPath]) -> Iterator[tuple[str, list[Scored]]]:
    """The full grid's thousands of settings share their items, and an analogy takes one byte."""
    first: dict[tuple[str, str], Scored] = {}

    def compact(scored: Scored) -> Scored:
        values = scored.values.astype(bool if scored.gold is None else float)
        return replace(first.setdefault((scored.benchmark, scored.metric), scored), values=values)

    for folder in folders:
        for name, results in read_scores(folder).items():
            yield name, [compact(scored) for scored in results]
