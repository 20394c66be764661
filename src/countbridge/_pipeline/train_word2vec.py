"""Tokens to SGNS or CBOW vectors."""

from countbridge._counting.stream import prepared_chunks
from countbridge._pipeline.train_output import save_trained
from countbridge._storage.atomic import StrPath
from countbridge._storage.tokens import read_tokens
from countbridge._storage.vocab import read_vocab
from countbridge._training.specs import TrainSpec
from countbridge._training.word2vec import train_word2vec


def word2vec_step(
    tokens: StrPath, vocab: StrPath, spec: TrainSpec, out: StrPath, threads: int
) -> None:
    corpus, words = read_tokens(tokens), read_vocab(vocab)
    model = train_word2vec(
        lambda: prepared_chunks(corpus, words, spec.context), len(words), spec, threads
    )
    save_trained(out, model, spec, vocab)
