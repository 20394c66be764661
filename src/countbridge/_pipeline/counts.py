"""The step that counts a corpus, or one shard of it."""

from collections.abc import Mapping
from typing import Any

from countbridge._api.count import count_to_folder
from countbridge._pipeline.coerce import build
from countbridge._specs import ContextSpec
from countbridge._storage.tokens import read_tokens
from countbridge._storage.vocab import read_vocab


def count_shard(
    tokens: str,
    vocab: str,
    context: Mapping[str, Any],
    out: str,
    *,
    shard: tuple[int, int],
    threads: int,
    memory: int,
) -> None:
    count_to_folder(
        read_tokens(tokens),
        read_vocab(vocab),
        build(ContextSpec, context),
        out,
        threads=threads,
        memory=memory,
        shard=shard,
    )
