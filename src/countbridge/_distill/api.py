"""The public API for static sentence encoders: `distill` and `StaticEncoder`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._distill.encoders import checkpointed_teacher, open_encoder
from countbridge._distill.fit import fit_encoder
from countbridge._distill.regression import Floats
from countbridge._distill.stored import read_encoder, require_libraries, write_encoder
from countbridge._distill.subwords import SubwordTokenizer, load_tokenizer
from countbridge._distill.texts import as_strings, read_embedded_texts, read_texts
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.downloads import cache_folder
from countbridge._io.notebooks import summary_html
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import track
from countbridge._native.matrices import unit_rows
from countbridge._native.threads import batch_slices, thread_count
from countbridge._options import check_keywords, option
from countbridge._text.spec import TextSpec

if TYPE_CHECKING:
    from countbridge._report.style import Figure

_BATCH_SIZE = 4096
_MAX_PAIRS = 5_000_000


class StaticEncoder:
    """A sentence encoder that embeds a text as the L2-normalised sum of its token vectors.

    Create one with `distill` or `load`. It approximates another sentence encoder, the teacher.

    Attributes:
        tokens: The tokeniser's vocabulary.
        vectors: A float32 array of shape (tokens, dimensions). If nothing was learned about a
            token, its vector is zero and the token counts as unknown.
        quality: A learning curve of agreement with the teacher on held-out texts. Each row scores
            one fit, and `texts` is the size of its training set. Report the last row, which has the
            most texts. `cosine` is the mean cosine with the teacher's embedding. `cosine_of_mean`
            is the same score for a baseline that always predicts the mean embedding. `r2` is the
            fraction of variance explained. `neighbours_kept` is the fraction of a text's 10 nearest
            held-out texts on which this encoder and the teacher agree.
        worst: The 20 held-out texts with the lowest `cosine`, with their `file` and `line`. It is
            None after `load`, because texts are not saved.
        summary: A dict with the number of `texts`, the number of `held_out` texts, and the L2
            `penalty`.

    Example:
        >>> from gensim.test.utils import datapath
        >>> from pathlib import Path
        >>> texts = Path(datapath("lee_background.cor")).read_text().splitlines()
        >>> teacher = cb.TextVectorizer(datapath("lee_fasttext.vec"))
        >>> static = cb.distill(texts, embeddings=teacher.fit_transform(texts))
        >>> static.encode("Police said").shape
        (10,)
    """

    def __init__(  # noqa: DOC101, DOC103
        self,
        tokenizer: SubwordTokenizer,
        vectors: Floats,
        quality: pd.DataFrame,
        summary: dict[str, Any],
        worst: pd.DataFrame | None = None,
    ) -> None:
        self._tokenizer, self.tokens, self.vectors = tokenizer, tokenizer.tokens, vectors
        self.quality, self.summary, self.worst = quality, summary, worst

    def __repr__(self) -> str:
        return "<StaticEncoder of {:,} tokens in {:,} dimensions>".format(*self.vectors.shape)

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.quality)

    @check_keywords()
    def encode(self, texts: Iterable[str] | str) -> Floats:
        """Embed texts of any length.

        A text with no known tokens gets a zero vector and causes a warning.

        Args:
            texts: An iterable of strings, or a single string.

        Returns:
            A float32 array of shape (texts, dimensions) with L2-normalised rows, or one vector for
            a single string.

        Raises:
            CountbridgeError: If `texts` is not a string or a collection of strings.

        Example:
            >>> static.encode(["Police said", "Rain fell"]).shape
            (2, 10)
        """
        if isinstance(texts, str):
            return np.asarray(self.encode([texts])[0])
        strings = as_strings(texts, "encode")
        vectors = np.empty((len(strings), self.vectors.shape[1]), np.float32)
        for rows in track(batch_slices(len(strings), _BATCH_SIZE), "embedding", unit="batch"):
            vectors[rows] = unit_rows(self._tokenizer.count(strings[rows]) @ self.vectors)
        if len(zero_rows := np.flatnonzero(~vectors.any(axis=1))):
            warn(
                f"the text at index {zero_rows[0]}, {strings[zero_rows[0]]!r:.60}, has no "
                f"known tokens and gets a zero vector (texts affected: {len(zero_rows):,})"
            )
        return vectors

    @check_keywords()
    def explain(self, text: str, other: str) -> pd.DataFrame:
        """Decompose the cosine similarity of two texts into contributions from pairs of tokens.

        Args:
            text: The first text. Its tokens are listed in the `token` column.
            other: The second text. Its tokens are listed in the `other_token` column.

        Returns:
            A data frame with one row per token pair, sorted by decreasing absolute `contribution`.
            The contributions sum to the cosine.

        Raises:
            CountbridgeError: If either text has no known tokens, or there are more than 5 million
                token pairs.

        Example:
            >>> pairs = static.explain("police said", "the fire")
            >>> cosine = static.encode("police said") @ static.encode("the fire")
            >>> len(pairs), bool(np.isclose(pairs["contribution"].sum(), cosine))
            (4, True)
        """
        return self._token_pairs(text, other)[0]

    @check_keywords()
    def plot_explanation(self, text: str, other: str) -> Figure:
        """Plot a heatmap of each token pair's contribution to the cosine of two texts.

        Args:
            text: The first text. Its tokens label the rows.
            other: The second text. Its tokens label the columns.

        Returns:
            A matplotlib figure.

        Raises:
            CountbridgeError: If either text has no known tokens, or there are more than 5 million
                token pairs.

        Example:
            >>> static.plot_explanation("police said", "the fire").savefig("pair.png")
        """
        from countbridge._distill.figures import draw_token_pairs  # matplotlib is slow to import

        return draw_token_pairs(*self._token_pairs(text, other))

    def plot(self) -> Figure:
        """Plot the learning curve in `quality`. If it is still rising, more texts will help.

        Returns:
            A matplotlib figure.

        Example:
            >>> static.plot().savefig("curve.png")
        """
        from countbridge._distill.figures import draw_learning_curve

        return draw_learning_curve(self.quality)

    @check_keywords()
    def save(self, folder: StrPath) -> None:
        """Save the encoder to a folder that `load`, model2vec and sentence-transformers can read.

        Args:
            folder: The folder to write. An encoder that is already there is replaced.

        Raises:
            CountbridgeError: If the folder contains anything other than an encoder.

        Example:
            >>> static.save("encoder")
            >>> cb.load("encoder").quality.equals(static.quality)
            True
        """
        write_encoder(folder, self._tokenizer, self.vectors, self.quality, self.summary)

    def _token_pairs(self, text: str, other: str) -> tuple[pd.DataFrame, list[str], list[str]]:
        """Return the table of contributions, and each text's tokens in order of appearance."""
        strings = as_strings([text, other], "explain")
        (tokens, vectors), (other_tokens, other_vectors) = map(self._decompose_embedding, strings)
        if len(tokens) * len(other_tokens) > _MAX_PAIRS:
            raise CountbridgeError(
                f"the texts have more than {_MAX_PAIRS:,} token pairs; use shorter texts"
            )
        index = pd.MultiIndex.from_product([tokens, other_tokens], names=["token", "other_token"])
        table = pd.Series((vectors @ other_vectors.T).ravel(), index, name="contribution")
        table = table.sort_values(key=abs, ascending=False, kind="stable")
        return table.reset_index(), tokens, other_tokens

    def _decompose_embedding(self, text: str) -> tuple[list[str], NDArray[np.float64]]:
        """Return a text's distinct known tokens, and a vector for each.

        The vectors are scaled so that they sum to the text's embedding.
        """
        [ids] = self._tokenizer.token_ids([text])
        counts = Counter(token_id for token_id in ids if self.vectors[token_id].any())
        if not counts:
            raise CountbridgeError(f"{text!r:.60} has no known tokens, so the cosine is undefined")
        vectors = self.vectors[list(counts)] * np.array([*counts.values()], np.float64)[:, None]
        return [self.tokens[i] for i in counts], vectors / np.linalg.norm(vectors.sum(axis=0))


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
    """Distil a sentence encoder (the teacher) into static token vectors by ridge regression.

    Pass either the teacher itself as `encoder`, or its embeddings of the texts as `embeddings`.

    If you pass `encoder`, the teacher embeds each token as well as each text. A linear map turns
    the token embeddings into a first estimate of the token vectors, as in à la carte embedding
    (Khodak et al. 2018). The regression is then regularised towards that estimate.

    Args:
        corpus: A list of strings, a path to a file or folder, a glob, a list of paths, an iterable
            of token lists, or a data frame or dataset with one text per row. Each line of a plain
            text file is one text. At least 100 distinct texts are needed.
        encoder: The name or folder of a sentence-transformers model, or any object with an `encode`
            method that maps a list of strings to vectors.
        embeddings: Precomputed embeddings with one row per text: an array, the path to a .npy file,
            or the name of a column of the corpus.
        tokenizer: A model folder, the path to a tokenizer.json, or a tokeniser from the
            `tokenizers` or `transformers` library. Defaults to the encoder's tokeniser. If there is
            no encoder, or the encoder has no tokeniser, WordPiece is trained on the corpus.
        dim: Number of dimensions of the token vectors. Defaults to the teacher's dimensionality.
        checkpoint: The folder in which the encoder's output is cached until the fit finishes, so
            that an interrupted run can resume. Defaults to countbridge's cache folder.
        seed: Random seed for choosing the held-out texts.
        threads: Number of threads for the regression. Defaults to all cores, and does not affect
            the result.
        **text: Options for reading the corpus: `format`, `encoding`, `tokenized`, `join_lines`,
            `field`, `column`, `social`, `strip_markup` and `skip_bad_bytes`.

    Returns:
        A `StaticEncoder` fitted on all the texts. Its `quality` comes from preliminary fits, which
        exclude the held-out texts.

    Raises:
        CountbridgeError: If an argument is invalid, an input cannot be read, there are too few
            distinct texts, the embeddings are invalid or do not match the texts, or an optional
            dependency is needed but not installed.

    Example:
        >>> from gensim.test.utils import datapath
        >>> from pathlib import Path
        >>> texts = Path(datapath("lee_background.cor")).read_text().splitlines()
        >>> teacher = cb.TextVectorizer(datapath("lee_fasttext.vec"))
        >>> static = cb.distill(texts, embeddings=teacher.fit_transform(texts))
        >>> static  # doctest: +ELLIPSIS
        <StaticEncoder of ... tokens in 10 dimensions>

    References:
        - Khodak et al. (2018). A la carte embedding: cheap but effective induction of semantic
          feature vectors. ACL.
    """
    if (encoder is None) == (embeddings is None):
        raise CountbridgeError(
            f"pass either {option('encoder')} or {option('embeddings')}, but not both"
        )
    require_int("dim", 1 if dim is None else dim, 1)
    require_int("seed", seed, 0)
    require_libraries("distill")
    spec, workers = TextSpec(**text), thread_count(threads)
    subword_tokenizer = None if tokenizer is None else load_tokenizer(tokenizer)
    if encoder is None:
        texts, embeddings = read_embedded_texts(corpus, spec, embeddings)
    else:
        texts, encoder = read_texts(corpus, spec), open_encoder(encoder)
    checkpoint = cache_folder() / "embeddings" if checkpoint is None else user_path(checkpoint)
    with checkpointed_teacher(encoder, checkpoint, texts.texts) as teacher:
        return StaticEncoder(
            *fit_encoder(texts, teacher, embeddings, subword_tokenizer, dim, seed, workers)
        )


def load_encoder(folder: StrPath) -> StaticEncoder:
    return StaticEncoder(*read_encoder(folder))
