"""`cb.distill`, and the static encoder that it returns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._distill.encoders import open_encoder, resumable
from countbridge._distill.fit import fit_encoder
from countbridge._distill.regression import Floats
from countbridge._distill.stored import read_encoder, require_libraries, write_encoder
from countbridge._distill.subwords import Subwords, given_subwords
from countbridge._distill.texts import as_strings, read_embedded_texts, read_texts
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.downloads import cache_folder
from countbridge._io.notebooks import summary_html
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import track
from countbridge._native.matrices import unit_rows
from countbridge._native.threads import spans, thread_count
from countbridge._options import check_keywords
from countbridge._text.spec import TextSpec

if TYPE_CHECKING:
    from countbridge._report.style import Figure

_TEXTS_AT_ONCE = 4096
_MAX_PAIRS = 5_000_000


class StaticEncoder:
    """A sentence encoder that adds up a vector for each token. Get one from `distill` or `load`.

    The examples below use `static` from the example of `distill`.

    Attributes:
        tokens: The tokeniser's vocabulary.
        vectors: A float32 row for each token. That of a token with no evidence is zero.
        quality: How well it matches its teacher on held-out texts, with a row for each number of
            training `texts`. The last row is the one to report. `cosine` is the mean cosine with
            the teacher's embedding, and `cosine_of_mean` is what the mean embedding would score.
            `r2` is the share of variance explained. `neighbours_kept` is the share of a text's 10
            nearest held-out texts that are the same as under the teacher.
        worst: The 20 held-out texts with the lowest `cosine`, with their `file` and `line`. It is
            None after `load`, since no text is saved.
        summary: The numbers of `texts` and of `held_out` ones, and the ridge `penalty`.
    """

    def __init__(
        self,
        subwords: Subwords,
        vectors: Floats,
        quality: pd.DataFrame,
        summary: dict[str, Any],
        worst: pd.DataFrame | None = None,
    ) -> None:
        self._subwords, self.tokens, self.vectors = subwords, subwords.tokens, vectors
        self.quality, self.summary, self.worst = quality, summary, worst

    def __repr__(self) -> str:
        return "<StaticEncoder of {:,} tokens in {:,} dimensions>".format(*self.vectors.shape)

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.quality)

    @check_keywords()
    def encode(self, texts: Iterable[str] | str) -> Floats:
        """Embed texts of any length.

        Args:
            texts: Strings, or one string.

        Returns:
            A float32 row of length 1 for each text, or one vector for one string. A text with no
            known token gets zeros, with a warning that names it.

        Example:
            >>> static.encode(["Police said", "Rain fell"]).shape
            (2, 10)
        """
        if isinstance(texts, str):
            return np.asarray(self.encode([texts])[0])
        strings = as_strings(texts, "encode")
        vectors = np.empty((len(strings), self.vectors.shape[1]), np.float32)
        for rows in track(spans(len(strings), _TEXTS_AT_ONCE), "embedding", unit="batch"):
            vectors[rows] = unit_rows(self._subwords.count(strings[rows]) @ self.vectors)
        if len(empty := np.flatnonzero(~vectors.any(axis=1))):
            warn(
                f"the text at index {empty[0]}, {strings[empty[0]]!r:.60}, has no known token, "
                f"and gets a zero vector (such texts: {len(empty):,})"
            )
        return vectors

    @check_keywords()
    def explain(self, text: str, other: str) -> pd.DataFrame:
        """Split the cosine of two texts into a part for each pair of their tokens.

        Args:
            text: Its tokens fill the column `token`.
            other: Its tokens fill the column `other_token`.

        Returns:
            A table whose column `contribution` sums to the cosine, with the largest parts first.

        Example:
            >>> pairs = static.explain("police said", "the fire")
            >>> cosine = static.encode("police said") @ static.encode("the fire")
            >>> len(pairs), bool(np.isclose(pairs["contribution"].sum(), cosine))
            (4, True)
        """
        return self._pairs(text, other)[0]

    @check_keywords()
    def plot_explanation(self, text: str, other: str) -> Figure:
        """Draw the table of `explain` as a heatmap, in a matplotlib figure.

        Example:
            >>> static.plot_explanation("police said", "the fire").savefig("pair.png")
        """
        from countbridge._distill.figures import draw_token_pairs  # matplotlib is slow to import

        return draw_token_pairs(*self._pairs(text, other))

    def plot(self) -> Figure:
        """Draw `quality` against the number of texts. If it still rises, embed more texts.

        Example:
            >>> static.plot().savefig("curve.png")
        """
        from countbridge._distill.figures import draw_learning_curve

        return draw_learning_curve(self.quality)

    @check_keywords()
    def save(self, folder: StrPath) -> None:
        """Write a folder that `load`, model2vec and sentence-transformers open.

        It replaces an earlier encoder there, and refuses a folder that holds anything else.

        Example:
            >>> static.save("encoder")
            >>> cb.load("encoder").quality.equals(static.quality)
            True
        """
        write_encoder(folder, self._subwords, self.vectors, self.quality, self.summary)

    def _pairs(self, text: str, other: str) -> tuple[pd.DataFrame, list[str], list[str]]:
        both = as_strings([text, other], "explain")
        (tokens, parts), (others, other_parts) = map(self._parts, both)
        if len(tokens) * len(others) > _MAX_PAIRS:
            raise CountbridgeError(
                f"these texts have over {_MAX_PAIRS:,} pairs of tokens; explain shorter ones"
            )
        index = pd.MultiIndex.from_product([tokens, others], names=["token", "other_token"])
        table = pd.Series((parts @ other_parts.T).ravel(), index, name="contribution")
        table = table.sort_values(key=abs, ascending=False, kind="stable")
        return table.reset_index(), tokens, others

    def _parts(self, text: str) -> tuple[list[str], NDArray[np.float64]]:
        """Return a text's known tokens in order, and each one's share of its vector."""
        [ids] = self._subwords.ids([text])
        counts = Counter(at for at in ids if self.vectors[at].any())
        if not counts:
            raise CountbridgeError(f"{text!r:.60} has no known token, so it has no cosine")
        parts = self.vectors[list(counts)] * np.array([*counts.values()], np.float64)[:, None]
        return [self.tokens[at] for at in counts], parts / np.linalg.norm(parts.sum(axis=0))


@check_keywords(TextSpec)
def distill(
    corpus: Any,
    encoder: Any = None,
    *,
    embeddings: Any = None,
    tokenizer: Any = None,
    dim: int | None = None,
    checkpoint: StrPath | None = None,
    seed: int = 0,
    threads: int | None = None,
    **text: Any,
) -> StaticEncoder:
    """Distil a sentence encoder, the teacher, into a vector for each token, by ridge regression.

    Args:
        corpus: A list of strings, or any corpus that `fit` takes. Each row of a table is a text,
            and so is each line of a plain file. At least 100 must differ.
        encoder: The name or folder of a sentence-transformers model, or any object whose method
            `encode` turns a list of strings into vectors. It embeds the texts and the tokens.
        embeddings: In place of an encoder, a row for each text. It is an array, a .npy file, or
            the name of a column of the corpus.
        tokenizer: A model's folder, its tokenizer.json, or a tokeniser of the library tokenizers
            or transformers. By default it is the encoder's, or else one is trained on the corpus.
        dim: Keep only this number of dimensions. By default all are kept.
        checkpoint: The folder in which the encoder's results wait until the fit is done, so that a
            killed run resumes. By default it is countbridge's cache.
        seed: Picks the held-out texts.
        threads: For the fit, by default all cores. The result does not depend on it.
        text: How files are read, as for `fit`. `field` names the column of texts.

    Returns:
        A `StaticEncoder`, fitted on all the texts. Its `quality` comes from fits on fewer.

    Example:
        >>> from gensim.test.utils import datapath
        >>> from pathlib import Path
        >>> texts = Path(datapath("lee_background.cor")).read_text().splitlines()
        >>> teacher = cb.TextVectorizer(datapath("lee_fasttext.vec"))
        >>> static = cb.distill(texts, embeddings=teacher.fit_transform(texts))
        >>> static  # doctest: +ELLIPSIS
        <StaticEncoder of ... tokens in 10 dimensions>
    """
    if (encoder is None) == (embeddings is None):
        raise CountbridgeError("give either an encoder or embeddings, and not both")
    require_int("dim", 1 if dim is None else dim, 1)
    require_int("seed", seed, 0)
    require_libraries("distill")
    spec, workers = TextSpec(**text), thread_count(threads)
    subwords = None if tokenizer is None else given_subwords(tokenizer)
    if encoder is None:
        found, embeddings = read_embedded_texts(corpus, spec, embeddings)
    else:
        found, encoder = read_texts(corpus, spec), open_encoder(encoder)
    base = cache_folder() / "embeddings" if checkpoint is None else user_path(checkpoint)
    with resumable(encoder, base, found.texts) as teacher:
        return StaticEncoder(*fit_encoder(found, teacher, embeddings, subwords, dim, seed, workers))


def load_encoder(folder: StrPath) -> StaticEncoder:
    """Open a saved encoder."""
    return StaticEncoder(*read_encoder(folder))
