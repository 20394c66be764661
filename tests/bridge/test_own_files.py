"""Commands among a user's own files, names and terminals."""

import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import countbridge as cb
from countbridge._bridge.bridge import map_tokens
from countbridge._text.spec import TextSpec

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
    assert extended.words[: size + 2] == [*world.known.words, empty.title(), "._._."]
    assert np.array_equal(extended.vectors[:size], world.known.vectors)
    assert world.cosines(cb.Space([empty], [extended[empty.title()]])) > 0.5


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
        "released": ["tag", "hy", "phen"],
    }.items():
        assert map_tokens(cb.load(name)._fitted, "post.txt", TextSpec()).types == words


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
def test_what_is_out_of_range_gets_one_line(folder, cli, line):
    done = cli(*line.split())
    *warnings, error = done.stderr.splitlines()
    assert all(line.startswith("countbridge: warning:") for line in warnings)
    assert error.startswith("countbridge: error:")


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
