"""The word vectors within other programs' models: fastText, transformers and model2vec."""

import re
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, require_extra, require_gensim, warn
from countbridge._io.compression import Member, reporting_damage
from countbridge._spaces.row_collector import RowCollector, VectorSpec
from countbridge._spaces.space import Space

_SINCE_2017 = b"\xba\x16"  # how a model of fastText starts
_INPUT_EMBEDDINGS = re.compile(
    r"embeddings|(.+\.)?(word_embeddings?|wte|embed_tokens|embed_in|tok_embeddings|shared"
    r"|token_embedding|embedding)\.weight"
)


def read_fasttext(file: Path, member: Member, spec: VectorSpec) -> Space:
    """The vectors of the model's own words, each with its n-grams, as in its .vec file."""
    require_gensim(f"{file}: reading a fastText model")
    from gensim.models.fasttext import load_facebook_vectors

    if spec.encoding:  # gensim would look up the wrong n-grams
        raise CountbridgeError(f"{file}: a fastText model must be in UTF-8; give its .vec file")
    with member.on_disk() as path, reporting_damage(str(file)):
        if not _has_whole_vocabulary(path):
            raise EOFError("it ends within fastText's vocabulary")
        try:
            model = load_facebook_vectors(str(path.absolute()))
        except NotImplementedError:
            raise CountbridgeError(
                f"{file}: is a fastText classifier; give the .vec file that was saved with it"
            ) from None
    end = model.key_to_index.get("</s>")
    if end is not None and member.head.startswith(_SINCE_2017):  # it then has no n-grams
        model.vectors[end] = model.vectors_vocab[end]
    return _collected(file, model.index_to_key, model.vectors, spec)


def _has_whole_vocabulary(path: Path) -> bool:
    """At the end of a file that is cut within a word, gensim would read on for ever."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        size_at, words_at = (64, 92) if content[:2] == _SINCE_2017 else (56, 76)
        size = int.from_bytes(content[size_at : size_at + 4], "little") % 2**31
        return bool(re.compile(rb"(?:[^\0]*+\0.{9}){%d}+" % size, re.S).match(content, words_at))


def read_model_folder(folder: Path, spec: VectorSpec) -> Space:
    """The input embeddings of whole words. Only data is read: no pickle, and no code."""
    if not (files := sorted(folder.glob("*.safetensors"))):
        raise CountbridgeError(
            f"{folder}: is a folder with no .safetensors file; give a file of vectors, or the "
            "folder of a model that is saved as safetensors. A pytorch_model.bin is never unpickled"
        )
    for module in ("safetensors", "tokenizers", "ml_dtypes"):
        require_extra(module, "models", f"{folder}: reading a model")
    rows, tokens = _whole_words(folder)
    embeddings = _input_embeddings(folder, files)
    if not rows or max(rows.values()) >= len(embeddings):
        raise CountbridgeError(
            f"{folder}: its tokeniser has {tokens:,} tokens and {len(rows):,} whole words, and its "
            f"weights have {len(embeddings):,} rows; take both from the same model"
        )
    warn(
        f"{folder}: kept the {len(rows):,} tokens that are whole words, and left out "
        f"{tokens - len(rows):,} word pieces and special tokens"
    )
    return _collected(folder, list(rows), embeddings[list(rows.values())], spec)


def _whole_words(folder: Path) -> tuple[dict[str, int], int]:
    """The id of each word that is a single token in running text, and the number of tokens."""
    tokenizer = _tokenizer(folder)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    ids = sorted(tokenizer.get_vocab().values())
    decoded = tokenizer.decode_batch([[each] for each in ids])
    words = [text.removesuffix("</w>").replace("▁", " ").strip() for text in decoded]
    before, *encoded = tokenizer.encode_batch(
        ["a", *(f"a {word}" for word in words)], add_special_tokens=False
    )
    return {
        word: row
        for word, row, found in zip(words, ids, encoded, strict=True)
        if word and word.isprintable() and found.ids == [*before.ids, row]
    }, len(ids)


def _tokenizer(folder: Path) -> Any:
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer

    readers: dict[tuple[str, ...], Any] = {
        ("tokenizer.json",): Tokenizer.from_file,
        ("vocab.txt",): lambda vocab: BertWordPieceTokenizer(vocab, lowercase=False),
        ("vocab.json", "merges.txt"): ByteLevelBPETokenizer,
    }
    for names, read in readers.items():
        paths = [folder / name for name in names]
        if all(map(Path.is_file, paths)):
            with reporting_damage(str(paths[0])):
                return read(*map(str, paths))
    raise CountbridgeError(
        f"{folder}: has no tokenizer.json; download it with the model, or write it in "
        "transformers with AutoTokenizer.from_pretrained(folder).save_pretrained(folder)"
    )


def _input_embeddings(folder: Path, files: list[Path]) -> NDArray[Any]:
    """A row for each token."""
    import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16)
    from safetensors import safe_open

    for file in files:
        with reporting_damage(str(file)), safe_open(file, "numpy") as tensors:
            names = tensors.keys()
            for name in filter(_INPUT_EMBEDDINGS.fullmatch, names):
                if (embeddings := tensors.get_tensor(name)).ndim != 2:
                    continue
                # model2vec may let tokens share rows, and gives each its own length.
                if "mapping" in names:
                    embeddings = embeddings[tensors.get_tensor("mapping")]
                if "weights" in names:
                    embeddings = embeddings * tensors.get_tensor("weights")[:, None]
                return np.asarray(embeddings)
    raise CountbridgeError(
        f"{folder}: has no input embeddings, under a name such as word_embeddings.weight; give "
        "the folder of a model for text, with all its .safetensors files"
    )


def _collected(path: Path, words: list[str], vectors: NDArray[Any], spec: VectorSpec) -> Space:
    collector = RowCollector(path, vectors.shape[1], None, VectorSpec(spec.skip_bad_rows))
    collector.add([word.encode() for word in words], vectors.astype(np.float32, copy=False))
    return collector.finish()
