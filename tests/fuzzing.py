"""A mutation fuzzer for the file parsers.

Given a randomly corrupted file, a parser must either return a valid result or raise a
CountbridgeError that names the file. It must never hang.
tests/test_fuzzing.py runs a few seeded rounds. For more: python tests/fuzzing.py PARSER SECONDS
"""

import io
import random
import sys
import tempfile
import time
import warnings
from itertools import count
from pathlib import Path

import numpy as np

import countbridge as cb
from countbridge._config import parse_config
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.word_lists import read_word_list
from countbridge._workflow.config_file import read_config

FRAGMENTS = [
    *(bytes([byte]) for byte in b" \t\n\r\0\x0b\x1c\x1a\xff\xe9\"'`,;|:#@_-+.<>/=&[]{}!?*%\\019eA"),
    *(text.encode() for text in "é\xad\u200c\u200d\u0301İﬁ😀🇦²٣\ufeff\xa0\u2028\x85"),
    *b"nan NA 1e99 word score text <s> </s> <!-- <script> &amp; &#0; __label__ <unk> null".split(),
    b"",
    b"9" * 30,
]
VALUES = np.array([[1, 0.5], [-2, 0.25]], "<f4")
np.save(NPY := io.BytesIO(), VALUES)


def corpus(file, rng):
    switches = ("tokenized", "join_lines", "social", "strip_markup", "skip_bad_bytes")
    spec = TextSpec(
        rng.choice(["auto"] * 9 + ["text", "vertical", "conllu", "jsonl", "csv"]),
        rng.choice([None] * 9 + ["latin-1", "utf-16", "shift_jis"]),
        field=rng.choice([None, None, "text", "text", "2"]),
        column=rng.choice([None] * 4 + [1, 2, 3]),
        **{name: rng.random() < 0.3 for name in switches},
    )
    tokens = tokenize_corpus(file, spec, 1)
    # Pre-tokenised text is split on ASCII whitespace only, which is what bytes.split() does.
    words = [word.encode() for word in tokens.types] if spec.tokenized else tokens.types
    assert all(word.split() == [word] for word in words)
    assert "\0" not in "".join(tokens.types)
    assert len(set(tokens.types)) == len(tokens.types)
    assert np.array_equal(np.bincount(tokens.ids[tokens.ids >= 0]), tokens.counts)
    assert np.all(np.diff(tokens.documents["start"]) >= 0)


def vectors(file, rng):
    space = cb.read_vectors(
        file,
        skip_bad_rows=rng.random() < 0.3,
        encoding=rng.choice([None] * 4 + ["latin-1"]),
        words=rng.choice([None, None, ["a", "b"]]),
    )
    assert all(space.words)
    assert np.isfinite(space.vectors).all()


def benchmarks(file, _):
    benchmark = load_benchmark(file)
    assert len(benchmark)
    assert all(benchmark.words)
    assert np.isfinite(getattr(benchmark, "gold", 0)).all()


def word_lists(file, _):
    words = read_word_list(file)
    assert words
    assert all(word and "\n" not in word for word in words)


def config(file, _):
    assert parse_config(read_config(file)).window >= 1


VALID_FILES = {
    corpus: [
        "The gov-\nernment's #tag 😀\n\ndon’t\n".encode(),
        "café ok\n".encode("utf-16"),
        b'<html><p a="b">cat &amp; dog</p><!-- c --><script>d</script></html>',
        b'<text id="a">\n<s>\nCats\tNNS\tcat\nsat\tVVD\tsit\n</s>\n',
        b"# text\n1-2\tdel" + b"\t_" * 8 + b"\n1\tde" + b"\t_" * 8 + b"\n",
        b'{"id":1,"text":"a \\u00e9"}\n{"text":["b","c"]}\n',
        b'id,text\n1,"a, ""b""\nc"\n2,d\n',
        b'id\ttext\n1\t"so\n2\tend"\n3\t"a\nb"\n',
    ],
    vectors: [
        b"2 2\na 1 0.5\nb c -2 2.5e-1\n",
        b"a 1 0.5\nb -2 0.25\n",
        b"2 2\na " + VALUES[0].tobytes() + b"\nnew york " + VALUES[1].tobytes(),
        b",0,1\na,1,0.5\nb,-2,0.25\n",
        b'"V1" "V2"\n"a" 1 0.5\n"b" -2 0.25\n',
        b"title\n;word;x;y\n0;a;1;0,5\n1;b;-2;0,25\n",
        b"1.0\t0.5\n-2.0\t0.25\n",
        NPY.getvalue(),
    ],
    benchmarks: [
        b"# pairs\ncat\tdog\t7.5\n#tag\tice cream\t2\n",
        b"Title\n,word1,word2,Human (mean),1\n0,cat,dog,7.5,3\n1,a,b,2,4\n2,,,\n",
        b"take remove V 6,81 SYNONYMS\ngo run V 2 NONE\n",
        b": gram1\nman woman king queen\n: b\nboy girl son daughter\n",
    ],
    word_lists: [
        b"# mine\nCat\nnew york\n#tag\n",
        b'id;word\n1;Cat\n2;"nan"\nTotal;3\n',
        b"a 9\nb 7\nc 7\nd 2\ne 1\n",
    ],
    config: [
        (Path(__file__).parents[1] / "config.yaml").read_bytes(),
        b"text: {column: 2, field: a, encoding: latin-1}\ngroups: {a: &x [b], d: *x}\nwindow: 1e1",
    ],
}
PARSERS = {parser.__name__: parser for parser in VALID_FILES}


def mutate(content, rng):
    """Insert or overwrite up to five random fragments."""
    content = bytearray(content)
    for _ in range(rng.randint(0, 5)):
        position, source = rng.randint(0, len(content)), rng.randint(0, len(content))
        fragment = rng.choice([*FRAGMENTS, *[content[source : source + rng.randint(1, 20)]] * 9])
        repeats = rng.choice([1] * 200 + [3] * 20 + [20_000])  # exposes quadratic run time
        content[position : position + rng.choice([0, 0, 1, 1, 2, 9])] = fragment * repeats
    return bytes(content)


def fuzz_once(name, seed, folder):
    """Run a parser on one mutated file, and return whether it accepted the file."""
    rng, parser = random.Random(seed), PARSERS[name]
    file = Path(folder, rng.choice(["mine.txt"] * 4 + ["mine.tsv", "mine.vert"]))
    file.write_bytes(mutate(rng.choice(VALID_FILES[parser]), rng))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", cb.CountbridgeWarning)
        try:
            parser(file, rng)
        except cb.CountbridgeError as error:
            message = str(error)
        else:
            return True
    assert file.name in message or message.startswith("config:"), message
    return False


if __name__ == "__main__":
    end, n_accepted = time.process_time() + float(sys.argv[2]), 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in count():
            if (start := time.process_time()) > end:
                break
            try:
                n_accepted += fuzz_once(sys.argv[1], seed, scratch)
            except Exception as error:
                print(f"seed {seed}: {error!r:.200}", flush=True)
            if time.process_time() - start > 2:
                print(f"seed {seed}: took {time.process_time() - start:.0f} s", flush=True)
    print(f"{seed:,} files, of which {n_accepted:,} were accepted")
