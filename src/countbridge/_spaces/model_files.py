"""The word vectors within other programs' models: fastText, transformers and model2vec."""

import json
import re
from collections.abc import Callable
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
    r"|token_embedding|embeddings?)\.weight"
)
_PADDING_SHARE, _PADDING_ROWS = 0.05, 128  # by which a model may round up its vocabulary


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
    # sentence-transformers may keep its first module in a subfolder.
    patterns = "*.safetensors", "0_*/*.safetensors"
    if not (files := next(filter(None, (sorted(folder.glob(each)) for each in patterns)), [])):
        raise CountbridgeError(
            f"{folder}: is a folder with no .safetensors file; give a file of vectors, or the "
            "folder of a model that is saved as safetensors. A pytorch_model.bin is never unpickled"
        )
    for module in ("safetensors", "tokenizers", "ml_dtypes"):
        require_extra(module, "models", f"{folder}: reading a model")
    rows, tokens = _whole_words(folder := files[0].parent)
    embeddings = _input_embeddings(folder, files, tokens, max(rows.values(), default=2**62))
    warn(
        f"{folder}: kept the {len(rows):,} tokens that are whole words, and left out "
        f"{tokens - len(rows):,} word pieces and special tokens"
    )
    return _collected(folder, list(rows), embeddings[list(rows.values())], spec)


def _whole_words(folder: Path) -> tuple[dict[str, int], int]:
    """The id of each word that is a single token in running text, and the number of tokens."""
    tokenizer = _tokenizer(folder)
    ids = sorted(tokenizer.get_vocab().values())
    decoded = [tokenizer.decode([each]) for each in ids]
    words = [text.removesuffix("</w>").replace("▁", " ").strip() for text in decoded]
    before, *encoded = tokenizer.encode_batch(
        ["a", *(f"a {word}" for word in words)], add_special_tokens=False
    )
    return {
        word: row
        for word, row, found in zip(words, ids, encoded, strict=True)
        if word and word.isprintable() and found.ids == [*before.ids, row]
    }, len(ids)


def build_tokenizer(description: dict[str, Any]) -> Any:
    """Make a tokeniser that neither pads nor truncates, from the content of a tokenizer.json."""
    from tokenizers import Tokenizer

    unbounded = description | {"padding": None, "truncation": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(unbounded))
    # From tokenizers 1.0 on, only a compiled one encodes.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _tokenizer(folder: Path) -> Any:
    readers: dict[tuple[str, ...], Callable[..., dict[str, Any]]] = {
        ("tokenizer.json",): json.loads,
        ("vocab.txt",): _wordpiece,
        ("vocab.json", "merges.txt"): _byte_level_bpe,
    }
    for names, read in readers.items():
        paths = [folder / name for name in names]
        if all(map(Path.is_file, paths)):
            with reporting_damage(str(paths[0])):
                return build_tokenizer(read(*(path.read_text("utf-8") for path in paths)))
    raise CountbridgeError(
        f"{folder}: has no tokenizer.json; download it with the model, or write it in "
        "transformers with AutoTokenizer.from_pretrained(folder).save_pretrained(folder)"
    )


def _wordpiece(vocab: str) -> dict[str, Any]:
    """Describe BERT's cased tokeniser as tokenizer.json would."""
    ids = {token.rstrip(): at for at, token in enumerate(vocab.removesuffix("\n").split("\n"))}
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "vocab": ids, "max_input_chars_per_word": 100, **pieces},
    }


def _byte_level_bpe(vocab: str, merges: str) -> dict[str, Any]:
    """Describe GPT-2's tokeniser as tokenizer.json would."""
    pairs = [line for line in merges.split("\n") if line and not line.startswith("#version")]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": json.loads(vocab), "merges": pairs},
    }


def _input_embeddings(folder: Path, files: list[Path], tokens: int, last_id: int) -> NDArray[Any]:
    """The embedding tensor whose rows fit a tokeniser. `last_id` is that of its last whole word."""
    import ml_dtypes  # noqa: F401 (it teaches numpy bfloat16)
    from safetensors import safe_open

    def tensor(name: str) -> NDArray[Any]:
        with reporting_damage(str(homes[name])), safe_open(homes[name], "numpy") as tensors:
            return np.asarray(tensors.get_tensor(name))

    homes, shapes = {}, {}
    for file in files:
        with reporting_damage(str(file)), safe_open(file, "numpy") as tensors:
            for name in tensors.keys():  # noqa: SIM118
                homes[name], shapes[name] = file, tensors.get_slice(name).get_shape()
    # model2vec may let tokens share rows.
    rows = {
        name: shapes.get("mapping", shape)[0]
        for name, shape in shapes.items()
        if _INPUT_EMBEDDINGS.fullmatch(name) and len(shape) == 2
    }
    if not rows:
        raise CountbridgeError(
            f"{folder}: has no input embeddings, under a name such as word_embeddings.weight; give "
            "the folder of a model for text, with all its .safetensors files"
        )
    max_rows = (1 + _PADDING_SHARE) * tokens + _PADDING_ROWS
    gaps = {name: abs(size - tokens) for name, size in rows.items() if last_id < size <= max_rows}
    if not gaps:
        sizes = " or ".join(f"{size:,}" for size in rows.values())
        raise CountbridgeError(
            f"{folder}: its tokeniser has {tokens:,} tokens, and its embeddings have {sizes} rows; "
            "take both from the same model"
        )
    name, *rivals = (name for name, gap in gaps.items() if gap == min(gaps.values()))
    embeddings, module = tensor(name), name.removesuffix("weight")
    # model2vec's int8 has one scale for all rows, which changes no cosine.
    is_integer = embeddings.dtype.kind in "iub" and (name, embeddings.itemsize) != ("embeddings", 1)
    if is_integer or any(re.match(rf"{re.escape(module)}.*scale", each) for each in shapes):
        raise CountbridgeError(
            f"{folder}: its embeddings, {name}, are quantised; give the model in full precision"
        )
    for rival in rivals:
        if not np.array_equal(tensor(rival), embeddings):
            raise CountbridgeError(
                f"{folder}: both {name} and {rival} fit its tokeniser, and they differ; save the "
                "part of the model that you want by itself"
            )
    with reporting_damage(str(homes[name])):
        if "mapping" in shapes:
            embeddings = embeddings[tensor("mapping")]
        if "weights" in shapes:  # model2vec's length for each token
            embeddings = embeddings * tensor("weights")[:, None]
    return embeddings


def _collected(path: Path, words: list[str], vectors: NDArray[Any], spec: VectorSpec) -> Space:
    collector = RowCollector(path, vectors.shape[1], None, VectorSpec(spec.skip_bad_rows))
    collector.add([word.encode() for word in words], vectors.astype(np.float32, copy=False))
    return collector.finish()
