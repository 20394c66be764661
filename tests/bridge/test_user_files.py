"""Tests that commands protect the user's files, and handle unusual file names and terminals."""

import gzip
import io
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import countbridge as cb
from countbridge._spaces.appending import open_for_appending
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus

RELEASED_MAP = Path(__file__).parents[1] / "released/data/map_v1"


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "mine"))
    return Path()


def read_files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "count --corpus out/vocab.tsv --out out",
        "count --corpus out --out out",
        "compare out/words.tsv vectors.txt --out out",
        "train --corpus text.txt --model svd --out link.png",
        "fit --corpus map/known.json --vectors vectors.txt --out map",
        "induce map --corpus text.txt --new-words --out map/known.json",
        "induce map --corpus text.txt --words out/vocab.tsv --out out/vocab.tsv",
        "induce map --corpus text.txt --new-words --extend vectors.txt --out vectors.txt "
        "--skip-bad-rows",
        "explain map --word x --corpus text.txt --heatmap link.png",
    ],
)
def test_output_that_is_also_an_input_is_rejected(folder, command, line):
    os.mkdir("out")
    shutil.copy("text.txt", "out/vocab.tsv")
    shutil.copy("vectors.txt", "out/words.tsv")
    os.symlink("text.txt", "link.png")
    before = read_files(folder)
    status, _, error = command(*line.split())
    assert (status, error.count("\n"), read_files(folder)) == (1, 1, before)
    assert "is also an input" in error


@pytest.mark.parametrize(
    "line",
    [
        "count --corpus . --out counts",
        "count --corpus **/* --out .",
        "train --corpus . --model svd --dim 4 --out svd.txt",
        "train --corpus . --model svd --dim 4 --out svd.bin.gz",
        "fit --corpus . --vectors ../vectors.txt --out again --no-spelling",
        "induce map --corpus . --new-words --out new.csv",
    ],
)
def test_second_run_ignores_first_run_output(folder, command, line):
    shutil.move("vectors.txt", "..")
    assert command(*line.split())[0] == 0
    first = read_files(folder)
    assert command(*line.split())[0] == 0
    assert read_files(folder) == first


def test_extending_in_place_fills_zero_rows(folder, command, world):
    zero_word, n_known = world.oov_words[0], len(world.known)
    with open("vectors.txt", "r+") as file:
        rows = file.read().partition("\n")[2]
        file.seek(0)
        file.write(f"{n_known + 2} 12\n{rows}{zero_word.title()}{' 0' * 12}\n. . .{' 1' * 12}\n")
    line = "induce map --corpus text.txt --new-words --extend vectors.txt --out ./vectors.txt"
    assert command(*line.split())[0] == 0
    extended = cb.read_vectors("vectors.txt")
    assert extended.words[: n_known + 2] == [*world.known.words, zero_word.title(), ". . ."]
    assert np.array_equal(extended.vectors[:n_known], world.known.vectors)
    assert world.cosines(cb.Space([zero_word], [extended[zero_word.title()]])) > 0.5


EXTEND_IN_PLACE = "induce map --corpus text.txt --new-words --extend {0} --out {0}"


@pytest.mark.filterwarnings("ignore:.*duplicate word")
@pytest.mark.parametrize("form", ["word2vec", "glove", "windows", "csv", "binary", "gzip"])
def test_extending_in_place_preserves_bytes_and_format(folder, command, world, form):
    frame = pd.DataFrame(world.known.vectors.astype(float) + 1e-11, world.known.words)
    frame = pd.concat([frame, frame[:1]]).add_prefix("dim").rename_axis("token")
    rows = frame.to_csv(sep=" ", header=False).encode()
    binary = b"".join(
        f"{word} ".encode() + row.to_numpy("<f4").tobytes() for word, row in frame.iterrows()
    )
    header, body = {
        "glove": (b"", rows.rstrip()),
        "windows": (b"", rows.replace(b"\n", b"\r\n")),
        "csv": (b"", frame.to_csv().encode()),
        "binary": (b"%d 12\n", binary),
    }.get(form, (b"%d 12\n", rows))
    file, opener = (Path("v.gz"), gzip) if form == "gzip" else (Path("v.txt"), io)
    with opener.open(file, "wb") as out:
        out.write((header and header % len(frame)) + body)
    assert command(*EXTEND_IN_PLACE.format(file).split())[0] == 0
    with opener.open(file, "rb") as extended:
        content = extended.read()
    assert content.startswith((header and header % (len(world.truth) + 1)) + body)
    assert content.count(b"\r\n") == content.count(b"\n") or form != "windows"
    space = cb.read_vectors(file)
    assert (
        world.cosines(cb.Space(world.oov_words, [space[w] for w in world.oov_words])).mean() > 0.7
    )


def test_extending_in_place_survives_short_header_and_name_clash(folder, command, world):
    phrase = " ".join(world.lines[0][:2])
    header, _, rows = Path("vectors.txt").read_text().partition("\n")
    extra = f"{phrase.replace(' ', '_')}{' 1' * 12}\n<unk>{' 2' * 12}\n"
    Path("vectors.txt").write_text(f"{int(header.split()[0]) + 1} 12\n{rows}{extra}")
    Path("words.txt").write_text(phrase)
    line = EXTEND_IN_PLACE.format("vectors.txt").replace("--new-words", "--words words.txt")
    assert command(*line.split())[0] == 0
    last = cb.read_vectors("vectors.txt").words[-3:]
    assert last == [phrase.replace(" ", "_"), "<unk>", phrase.replace(" ", "\xa0")]


@pytest.mark.parametrize(
    ("options", "flags"), [({"sep": ";"}, ""), ({"encoding": "utf-16"}, ""), ({}, "--format text")]
)
def test_extending_in_place_rejects_unsupported_formats(folder, command, world, options, flags):
    pd.DataFrame(world.known.vectors, world.known.words).to_csv("v.csv", **options)
    before = read_files(folder)
    status, _, error = command(*EXTEND_IN_PLACE.format("v.csv").split(), *flags.split())
    assert (status, read_files(folder)) == (1, before)
    assert "cannot be extended in place" in error


def test_concurrent_changes_to_extended_file_are_rejected(folder, cli, world):
    with open_for_appending(Path("vectors.txt"), None) as first:
        assert (
            "another run is extending it"
            in cli(*EXTEND_IN_PLACE.format("vectors.txt").split()).stderr
        )
        cb.write_vectors(world.truth, "vectors.txt")
        with pytest.raises(cb.CountbridgeError, match="another program has changed it"):
            first.append(cb.Space(["a"], np.ones((1, 12))), cb.Space([], np.ones((0, 12))), ())
    assert cb.read_vectors("vectors.txt").words == world.truth.words


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("count --corpus text.txt", "vocab.tsv"),
        ("count --corpus text.txt", "counts.npz"),
        ("compare vectors.txt vectors.txt", "words.tsv"),
        ("compare vectors.txt vectors.txt", "compare.png"),
        (
            "contrast --corpus text.txt half.txt --by file --all-words --min-count 300",
            "report.html",
        ),
    ],
)
def test_user_file_in_output_folder_is_not_overwritten(folder, command, line, name):
    lines = Path("text.txt").read_text().splitlines(keepends=True)
    Path("text.txt").write_text("".join(lines[::2]))
    Path("half.txt").write_text("".join(lines[1::2]))
    for _ in range(2):
        assert command(*line.split(), "--out", "ours")[0] == 0
    os.mkdir("mine")
    for out, message in {"mine": "this command did not write", "ours": "was edited"}.items():
        Path(out, name).write_text("my own work")
        before = read_files(folder)
        status, _, error = command(*line.split(), "--out", out)
        assert (status, read_files(folder)) == (1, before)
        assert message in error


def test_vector_file_in_corpus_folder_is_rejected(folder, command):
    status, _, error = command("induce", "map", "--corpus", ".", "--new-words", "--out", "new.txt")
    assert (status, error.count("\n")) == (1, 1)
    assert "vectors.txt: contains word vectors" in error


@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_saved_map_does_not_leak_rare_words(world, tmp_path, recipe):
    common = world.known.words[0]
    secret = ["mrs", common, "quixwell", "4111111111111111"]
    vectors = cb.Space([*world.known.words, "mrs"], [*world.known.vectors, np.ones(12)])
    cb.fit([*world.lines, secret, secret], vectors, recipe=recipe).save(tmp_path / "map")
    stored = b"".join(read_files(tmp_path).values())
    assert b"quixwell" not in stored
    assert b"4111111111111111" not in stored
    bridge = cb.load(tmp_path / "map")
    assert "mrs" not in set(bridge.explain(word=common, top=10_000)["context"])
    for word in "mrs", "quixwell":
        with pytest.raises(cb.CountbridgeError, match="use `corpus`"):
            bridge.explain(word=word)
        assert common in set(bridge.explain(word=word, corpus=[secret])["context"])


def test_zero_vectors_are_excluded_from_training(world, context_bridge):
    words = world.known.words + world.oov_words
    padded = cb.Space(words, np.pad(world.known.vectors, [(0, len(world.oov_words)), (0, 0)]))
    assert cb.fit(world.lines, padded, spelling=False).quality.equals(context_bridge.quality)


def test_map_remembers_tokenisation_options(folder, world):
    Path("post.txt").write_text("#Tag hy\xadphen", encoding="utf-8")
    cb.fit("text.txt", world.known, spelling=False, social=True).save("social")
    cb.load(RELEASED_MAP).save("released")
    for name, words in {
        "map": ["tag", "hyphen"],
        "social": ["#tag", "hyphen"],
        "released": ["tag", "hyphen"],
    }.items():
        text = cb.load(name).fitted.text_spec(TextSpec())
        assert tokenize_corpus("post.txt", text).types == words


@pytest.mark.parametrize(
    "line",
    [
        "train --corpus text.txt --model sgns --out v --seed 4294967296",
        "train --corpus text.txt --model glove --out v --epochs 99999999999999",
        "count --corpus text.txt --out c --column 99999999999999999999",
        "count --corpus text.txt --out c --column 9999999999",
        "count --corpus text.txt --out c --min-count 99999999999999999999",
        "evaluate \udcff.txt --benchmarks ws",
        "evaluate vectors.txt --benchmarks absent --data-dir ~no-such-user/data",
    ],
)
@pytest.mark.slow
def test_out_of_range_argument_gives_one_line_error(folder, cli, line):
    process = cli(*line.split())
    *warnings, error = process.stderr.splitlines()
    assert all(line.startswith("countbridge: warning:") for line in warnings)
    assert error.startswith("countbridge: error:")


@pytest.mark.slow
def test_cli_handles_odd_names_locales_and_closed_stdout(folder, cli, world):
    Path("caf\udce9.txt").write_text(f"{world.known.words[0]} привет", encoding="utf-8")
    shutil.copy("vectors.txt", "\udcff.vec")
    line = ["induce", "map", "--corpus", "caf\udce9.txt", "--new-words", "--out", "\udcfe.vec"]
    assert "привет\t1" in cli(*line, env={"PYTHONIOENCODING": "cp1252"}).stdout
    assert "\\udcff.vec ->" in cli("compare", "\udcff.vec", "vectors.txt", "--out", "c").stdout
    closed = ["sh", "-c", '"$@" >&-', "sh", sys.executable, "-m", "countbridge", *line]
    process = subprocess.run(closed, stderr=subprocess.PIPE)
    assert (process.returncode, process.stderr) == (0, b"")


def test_tilde_expands_to_home_folder(folder, bridge, world, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    bridge.save("~/map")
    cb.write_vectors(world.known, "~/v.txt")
    assert sorted(os.listdir(tmp_path)) == ["map", "mine", "v.txt"]
    assert cb.load("~/map").quality.equals(bridge.quality)
    assert cb.read_vectors("~/v.txt").words == world.known.words


def test_comparison_and_bridge_survive_pickling(bridge, world):
    counts = cb.Space(
        world.truth.words, sparse.random_array((len(world.truth),) * 2, rng=0, density=0.1)
    )
    word = world.known.words[0]
    for other in (world.truth, counts):
        comparison = cb.compare(world.known, other)
        copy = pickle.loads(pickle.dumps(comparison))
        assert copy.summary.equals(comparison.summary)
    assert copy.likely_contexts(word).equals(comparison.likely_contexts(word))
    assert pickle.loads(pickle.dumps(bridge)).quality.equals(bridge.quality)


def test_concurrent_fits_restore_blas_thread_limits(world, context_bridge):
    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        before = threadpool_info()
        fits = [pool.submit(cb.fit, world.lines, world.known, spelling=False) for _ in range(3)]
        assert all(fit.result().quality.equals(context_bridge.quality) for fit in fits)
        assert threadpool_info() == before
