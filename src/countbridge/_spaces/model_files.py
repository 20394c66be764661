"""Extract word vectors from fastText, transformers and model2vec models."""

import json
import re
from collections.abc import Callable
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, require_extra, require_gensim, warn
from countbridge._io.compression import Member, wrap_read_errors
from countbridge._spaces.row_collector import RowCollector, VectorSpec
from countbridge._spaces.space import Space

_FASTTEXT_MAGIC = b"\xba\x16"  # the first bytes of a model saved in 2017 or later
_INPUT_EMBEDDINGS = re.compile(
    r"embeddings|(.+\.)?(word_embeddings?|wte|embed_tokens|embed_in|tok_embeddings|shared"
    r"|token_embedding|embeddings?)\.weight"
)
# A model may pad its embedding matrix beyond the size of its vocabulary.
_MAX_PADDING_FRACTION, _MAX_PADDING_ROWS = 0.05, 128


def read_fasttext(file: Path, member: Member, spec: VectorSpec) -> Space:
    """Read the word vectors of a fastText model.

    As in the model's .vec file, each vector includes the contribution of the word's n-grams.
    """
    require_gensim(f"{file}: reading a fastText model")
    from gensim.models.fasttext import load_facebook_vectors

    if spec.encoding:  # gensim hashes n-grams as UTF-8, so it would look up the wrong ones
        raise CountbridgeError(
            f"{file}: a fastText model must be in UTF-8; use its .vec file instead"
        )
    with member.as_local_file() as path, wrap_read_errors(str(file)):
        if not _has_complete_vocabulary(path):
            raise EOFError("the file ends inside fastText's vocabulary")
        try:
            model = load_facebook_vectors(str(path.absolute()))
        except NotImplementedError:
            raise CountbridgeError(
                f"{file}: is a fastText classifier; use the .vec file that was saved with it"
            ) from None
    eos_row = model.key_to_index.get("</s>")
    # gensim adds n-gram vectors to the end-of-sentence token. Undo that for models saved since
    # 2017, in which this token has no n-grams.
    if eos_row is not None and member.head.startswith(_FASTTEXT_MAGIC):
        model.vectors[eos_row] = model.vectors_vocab[eos_row]
    return _build_space(file, model.index_to_key, model.vectors, spec)


def _has_complete_vocabulary(path: Path) -> bool:
    """Return whether the fastText file's vocabulary is complete.

    gensim would loop forever on a file that is truncated in the middle of a word.
    """
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        count_offset, words_offset = (64, 92) if content[:2] == _FASTTEXT_MAGIC else (56, 76)
        n_words = int.from_bytes(content[count_offset : count_offset + 4], "little") % 2**31
        return bool(
            re.compile(rb"(?:[^\0]*+\0.{9}){%d}+" % n_words, re.S).match(content, words_offset)
        )


def read_model_folder(folder: Path, spec: VectorSpec) -> Space:
    """Read the input embeddings of whole-word tokens.

    No file is unpickled, and none of the model's code is run.
    """
    # sentence-transformers may keep its first module in a subfolder.
    patterns = "*.safetensors", "0_*/*.safetensors"
    matches = (sorted(folder.glob(pattern)) for pattern in patterns)
    if not (files := next(filter(None, matches), [])):
        raise CountbridgeError(
            f"{folder}: is a folder with no .safetensors file; pass a vector file, or the folder "
            "of a model saved as safetensors (a pytorch_model.bin is never unpickled)"
        )
    for module in ("safetensors", "tokenizers", "ml_dtypes"):
        require_extra(module, "models", f"{folder}: reading a model")
    word_ids, n_tokens = _find_whole_words(folder := files[0].parent)
    max_word_id = max(word_ids.values(), default=2**62)  # with no whole words, no tensor matches
    embeddings = _read_input_embeddings(folder, files, n_tokens, max_word_id)
    warn(
        f"{folder}: kept the {len(word_ids):,} tokens that are whole words, and dropped "
        f"{n_tokens - len(word_ids):,} word pieces and special tokens"
    )
    return _build_space(folder, list(word_ids), embeddings[list(word_ids.values())], spec)


def _find_whole_words(folder: Path) -> tuple[dict[str, int], int]:
    """Return ({word: token id}, vocabulary size), for words that are one token in running text."""
    tokenizer = _load_tokenizer(folder)
    ids = sorted(tokenizer.get_vocab().values())
    decoded = [tokenizer.decode([token_id]) for token_id in ids]
    words = [text.removesuffix("</w>").replace("▁", " ").strip() for text in decoded]
    # Many tokenisers encode a word differently after a space, so put "a " before each word.
    prefix, *encodings = tokenizer.encode_batch(
        ["a", *(f"a {word}" for word in words)], add_special_tokens=False
    )
    return {
        word: token_id
        for word, token_id, encoding in zip(words, ids, encodings, strict=True)
        if word and word.isprintable() and encoding.ids == [*prefix.ids, token_id]
    }, len(ids)


def build_tokenizer(config: dict[str, Any]) -> Any:
    """Build a tokeniser without padding or truncation from a parsed tokenizer.json."""
    from tokenizers import Tokenizer

    plain_config = config | {"padding": None, "truncation": None}
    tokenizer: Any = Tokenizer.from_str(json.dumps(plain_config))
    # Since tokenizers 1.0, a tokeniser must be compiled before it can encode.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _load_tokenizer(folder: Path) -> Any:
    readers: dict[tuple[str, ...], Callable[..., dict[str, Any]]] = {
        ("tokenizer.json",): json.loads,
        ("vocab.txt",): _wordpiece_config,
        ("vocab.json", "merges.txt"): _byte_level_bpe_config,
    }
    for names, read in readers.items():
        paths = [folder / name for name in names]
        if all(map(Path.is_file, paths)):
            with wrap_read_errors(str(paths[0])):
                return build_tokenizer(read(*(path.read_text("utf-8") for path in paths)))
    raise CountbridgeError(
        f"{folder}: has no tokenizer.json; download it with the model, or export it from "
        "transformers with AutoTokenizer.from_pretrained(folder).save_pretrained(folder)"
    )


def _wordpiece_config(vocab: str) -> dict[str, Any]:
    """Return the tokenizer.json content for a cased BERT tokeniser with this vocab.txt."""
    ids = {token.rstrip(): i for i, token in enumerate(vocab.removesuffix("\n").split("\n"))}
    markers = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", "vocab": ids, "max_input_chars_per_word": 100, **markers},
    }


def _byte_level_bpe_config(vocab: str, merges: str) -> dict[str, Any]:
    """Return the tokenizer.json content for a GPT-2 tokeniser with this vocabulary and merges."""
    pairs = [line for line in merges.split("\n") if line and not line.startswith("#version")]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": json.loads(vocab), "merges": pairs},
    }


def _read_input_embeddings(
    folder: Path, files: list[Path], n_tokens: int, max_word_id: int
) -> NDArray[Any]:
    """Find and load the embedding tensor whose number of rows matches the tokeniser.

    `max_word_id` is the largest token id of a whole word. The tensor must have a row for that id.
    """
    import ml_dtypes  # noqa: F401 (registers bfloat16 with numpy)
    from safetensors import safe_open

    def load_tensor(name: str) -> NDArray[Any]:
        with (
            wrap_read_errors(str(tensor_files[name])),
            safe_open(tensor_files[name], "numpy") as tensors,
        ):
            return np.asarray(tensors.get_tensor(name))

    tensor_files, shapes = {}, {}
    for file in files:
        with wrap_read_errors(str(file)), safe_open(file, "numpy") as tensors:
            for name in tensors.keys():  # noqa: SIM118
                tensor_files[name], shapes[name] = file, tensors.get_slice(name).get_shape()
    # In model2vec, tokens may share rows through a `mapping` tensor with one entry per token.
    row_counts = {
        name: shapes.get("mapping", shape)[0]
        for name, shape in shapes.items()
        if _INPUT_EMBEDDINGS.fullmatch(name) and len(shape) == 2
    }
    if not row_counts:
        raise CountbridgeError(
            f"{folder}: has no input embeddings (a tensor such as word_embeddings.weight); pass "
            "the folder of a text model, with all its .safetensors files"
        )
    max_rows = (1 + _MAX_PADDING_FRACTION) * n_tokens + _MAX_PADDING_ROWS
    size_gaps = {
        name: abs(size - n_tokens)
        for name, size in row_counts.items()
        if max_word_id < size <= max_rows
    }
    if not size_gaps:
        sizes = " or ".join(f"{size:,}" for size in row_counts.values())
        raise CountbridgeError(
            f"{folder}: the tokeniser has {n_tokens:,} tokens, but the embeddings have {sizes} "
            "rows; take both from the same model"
        )
    name, *rival_names = (name for name, gap in size_gaps.items() if gap == min(size_gaps.values()))
    embeddings, layer_prefix = load_tensor(name), name.removesuffix("weight")
    # model2vec quantises all rows to int8 with the same scale, which does not affect cosines.
    is_model2vec_int8 = (name, embeddings.itemsize) == ("embeddings", 1)
    has_scale_tensor = any(re.match(rf"{re.escape(layer_prefix)}.*scale", key) for key in shapes)
    if (embeddings.dtype.kind in "iub" and not is_model2vec_int8) or has_scale_tensor:
        raise CountbridgeError(
            f"{folder}: the embeddings in {name} are quantised; use the full-precision model"
        )
    for rival_name in rival_names:
        if not np.array_equal(load_tensor(rival_name), embeddings):
            raise CountbridgeError(
                f"{folder}: {name} and {rival_name} both match the tokeniser but differ; save the "
                "part of the model that you want in a separate folder"
            )
    with wrap_read_errors(str(tensor_files[name])):
        if "mapping" in shapes:
            embeddings = embeddings[load_tensor("mapping")]
        if "weights" in shapes:  # model2vec's per-token weights
            embeddings = embeddings * load_tensor("weights")[:, None]
    return embeddings


def _build_space(path: Path, words: list[str], vectors: NDArray[Any], spec: VectorSpec) -> Space:
    collector = RowCollector(path, vectors.shape[1], None, VectorSpec(spec.skip_bad_rows))
    collector.add([word.encode() for word in words], vectors.astype(np.float32, copy=False))
    return collector.finish()
