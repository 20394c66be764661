"""Commands among a user's own files, names and terminals."""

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
from countbridge._spaces.appending import growing
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus

RELEASED_MAP = Path(__file__).parents[1] / "released/data/map_v1"


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "mine"))
    return Path()


def contents(folder):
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
def test_an_output_that_is_an_input_is_refused(folder, command, line):
    os.mkdir("out")
    shutil.copy("text.txt", "out/vocab.tsv")
    shutil.copy("vectors.txt", "out/words.tsv")
    os.symlink("text.txt", "link.png")
    before = contents(folder)
    status, _, error = command(*line.split())
    assert (status, error.count("\n"), contents(folder)) == (1, 1, before)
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
def test_a_second_run_does_not_read_the_firsts_output(folder, command, line):
    shutil.move("vectors.txt", "..")
    assert command(*line.split())[0] == 0
    first = contents(folder)
    assert command(*line.split())[0] == 0
    assert contents(folder) == first


def test_vectors_are_extended_in_place_with_their_zero_rows_filled(folder, command, world):
    empty, size = world.new_words[0], len(world.known)
    with open("vectors.txt", "r+") as file:
        rows = file.read().partition("\n")[2]
        file.seek(0)
        file.write(f"{size + 2} 12\n{rows}{empty.title()}{' 0' * 12}\n. . .{' 1' * 12}\n")
    line = "induce map --corpus text.txt --new-words --extend vectors.txt --out ./vectors.txt"
    assert command(*line.split())[0] == 0
    extended = cb.read_vectors("vectors.txt")
    assert extended.words[: size + 2] == [*world.known.words, empty.title(), ". . ."]
    assert np.array_equal(extended.vectors[:size], world.known.vectors)
    assert world.cosines(cb.Space([empty], [extended[empty.title()]])) > 0.5


EXTEND = "induce map --corpus text.txt --new-words --extend {0} --out {0}"


@pytest.mark.filterwarnings("ignore:.*repeating")
@pytest.mark.parametrize("form", ["word2vec", "glove", "windows", "csv", "binary", "gzip"])
def test_extending_in_place_keeps_the_old_bytes_and_the_form(folder, command, world, form):
    frame = pd.DataFrame(world.known.vectors.astype(float) + 1e-11, world.known.words)
    frame = pd.concat([frame, frame[:1]]).add_prefix("dim").rename_axis("token")
    rows = frame.to_csv(sep=" ", header=False).encode()
    binary = b"".join(
        f"{word} ".encode() + row.to_numpy("<f4").tobytes() for word, row in frame.iterrows()
    )
    header, old = {
        "glove": (b"", rows.rstrip()),
        "windows": (b"", rows.replace(b"\n", b"\r\n")),
        "csv": (b"", frame.to_csv().encode()),
        "binary": (b"%d 12\n", binary),
    }.get(form, (b"%d 12\n", rows))
    file, packing = (Path("v.gz"), gzip) if form == "gzip" else (Path("v.txt"), io)
    with packing.open(file, "wb") as out:
        out.write((header and header % len(frame)) + old)
    assert command(*EXTEND.format(file).split())[0] == 0
    with packing.open(file, "rb") as extended:
        content = extended.read()
    assert content.startswith((header and header % (len(world.truth) + 1)) + old)
    assert content.count(b"\r\n") == content.count(b"\n") or form != "windows"
    space = cb.read_vectors(file)
    assert (
        world.cosines(cb.Space(world.new_words, [space[w] for w in world.new_words])).mean() > 0.7
    )


def test_extending_in_place_loses_no_row_to_a_short_header_or_a_taken_name(folder, command, world):
    phrase = " ".join(world.lines[0][:2])
    header, _, rows = Path("vectors.txt").read_text().partition("\n")
    extra = f"{phrase.replace(' ', '_')}{' 1' * 12}\n<unk>{' 2' * 12}\n"
    Path("vectors.txt").write_text(f"{int(header.split()[0]) + 1} 12\n{rows}{extra}")
    Path("words.txt").write_text(phrase)
    line = EXTEND.format("vectors.txt").replace("--new-words", "--words words.txt")
    assert command(*line.split())[0] == 0
    last = cb.read_vectors("vectors.txt").words[-3:]
    assert last == [phrase.replace(" ", "_"), "<unk>", phrase.replace(" ", "\xa0")]


@pytest.mark.parametrize(
    ("options", "flags"), [({"sep": ";"}, ""), ({"encoding": "utf-16"}, ""), ({}, "--format text")]
)
def test_a_form_that_could_not_be_kept_is_not_extended_in_place(
    folder, command, world, options, flags
):
    pd.DataFrame(world.known.vectors, world.known.words).to_csv("v.csv", **options)
    before = contents(folder)
    status, _, error = command(*EXTEND.format("v.csv").split(), *flags.split())
    assert (status, contents(folder)) == (1, before)
    assert "cannot be extended in place" in error


def test_a_second_run_may_not_extend_the_same_file_meanwhile(folder, cli, world):
    with growing(Path("vectors.txt"), None) as first:
        assert "another run is extending it" in cli(*EXTEND.format("vectors.txt").split()).stderr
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
def test_a_folder_with_the_users_own_file_of_our_name_is_refused(folder, command, line, name):
    lines = Path("text.txt").read_text().splitlines(keepends=True)
    Path("text.txt").write_text("".join(lines[::2]))
    Path("half.txt").write_text("".join(lines[1::2]))
    for _ in range(2):
        assert command(*line.split(), "--out", "ours")[0] == 0
    os.mkdir("mine")
    for out, fault in {"mine": "this command did not write", "ours": "was edited"}.items():
        Path(out, name).write_text("my own work")
        before = contents(folder)
        status, _, error = command(*line.split(), "--out", out)
        assert (status, contents(folder)) == (1, before)
        assert fault in error


def test_a_vector_file_in_a_corpus_folder_is_refused_by_name(folder, command):
    status, _, error = command("induce", "map", "--corpus", ".", "--new-words", "--out", "new.txt")
    assert (status, error.count("\n")) == (1, 1)
    assert "vectors.txt: holds word vectors" in error


@pytest.mark.parametrize("recipe", ["best", "paper"])
def test_a_map_does_not_give_a_private_sentence_away(world, tmp_path, recipe):
    common = world.known.words[0]
    secret = ["mrs", common, "quixwell", "4111111111111111"]
    listed = cb.Space([*world.known.words, "mrs"], [*world.known.vectors, np.ones(12)])
    cb.fit([*world.lines, secret, secret], listed, recipe=recipe).save(tmp_path / "map")
    stored = b"".join(contents(tmp_path).values())
    assert b"quixwell" not in stored
    assert b"4111111111111111" not in stored
    bridge = cb.load(tmp_path / "map")
    assert "mrs" not in set(bridge.explain(word=common, top=10_000)["context"])
    for word in "mrs", "quixwell":
        with pytest.raises(cb.CountbridgeError, match="--corpus"):
            bridge.explain(word=word)
        assert common in set(bridge.explain(word=word, corpus=[secret])["context"])


def test_a_row_of_zeros_is_not_learnt_from(world, plain_bridge):
    words = world.known.words + world.new_words
    padded = cb.Space(words, np.pad(world.known.vectors, [(0, len(world.new_words)), (0, 0)]))
    assert cb.fit(world.lines, padded, spelling=False).quality.equals(plain_bridge.quality)


def test_a_map_remembers_how_its_text_was_cut(folder, world):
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
def test_what_is_out_of_range_gets_one_line(folder, cli, line):
    done = cli(*line.split())
    *warnings, error = done.stderr.splitlines()
    assert all(line.startswith("countbridge: warning:") for line in warnings)
    assert error.startswith("countbridge: error:")


@pytest.mark.slow
def test_odd_names_locales_and_closed_streams(folder, cli, world):
    Path("caf\udce9.txt").write_text(f"{world.known.words[0]} привет", encoding="utf-8")
    shutil.copy("vectors.txt", "\udcff.vec")
    line = ["induce", "map", "--corpus", "caf\udce9.txt", "--new-words", "--out", "\udcfe.vec"]
    assert "привет\t1" in cli(*line, env={"PYTHONIOENCODING": "cp1252"}).stdout
    assert "\\udcff.vec ->" in cli("compare", "\udcff.vec", "vectors.txt", "--out", "c").stdout
    closed = ["sh", "-c", '"$@" >&-', "sh", sys.executable, "-m", "countbridge", *line]
    done = subprocess.run(closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_tilde_is_the_home_folder(folder, bridge, world, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    bridge.save("~/map")
    cb.write_vectors(world.known, "~/v.txt")
    assert sorted(os.listdir(tmp_path)) == ["map", "mine", "v.txt"]
    assert cb.load("~/map").quality.equals(bridge.quality)
    assert cb.read_vectors("~/v.txt").words == world.known.words


def test_results_can_be_sent_to_another_process(bridge, world):
    counts = cb.Space(
        world.truth.words, sparse.random_array((len(world.truth),) * 2, rng=0, density=0.1)
    )
    word = world.known.words[0]
    for other in (world.truth, counts):
        found = cb.compare(world.known, other)
        again = pickle.loads(pickle.dumps(found))
        assert again.summary.equals(found.summary)
    assert again.likely_contexts(word).equals(found.likely_contexts(word))
    assert pickle.loads(pickle.dumps(bridge)).quality.equals(bridge.quality)


def test_fits_in_two_threads_leave_blas_as_it_was(world, plain_bridge):
    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        before = threadpool_info()
        fits = [pool.submit(cb.fit, world.lines, world.known, spelling=False) for _ in range(3)]
        assert all(fit.result().quality.equals(plain_bridge.quality) for fit in fits)
        assert threadpool_info() == before
