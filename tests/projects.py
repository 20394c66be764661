"""Project folders for tests that run the real workflow."""

import fcntl
import os
import re
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import gensim
import pandas as pd
import yaml

from countbridge._cli.init import write_project

TRICKY_WORDS = ["null", "nan", "NA", '"', "=sum(a)", "<script>", "$x$", "<unk>"]
SMALL_CONFIG = {
    "corpus": "mes textes/Lee é.txt",
    "text": {"tokenized": True},
    "min_count": 8,
    "dimensions": 20,
    "wordnet": False,
    "training": {"epochs": 20},
    "fit": {"l2": [1e-2, 1e-4], "passes": [1, 4, 16], "curve_passes": 4},
}


def small_text():
    """Return 60,000 words of news text, mixed with words that can break TSV or HTML output."""
    news = Path(gensim.__file__).parent / "test" / "test_data" / "lee_background.cor"
    lines = [re.findall(r"[a-z]+", line) for line in news.read_text().lower().splitlines()]
    for number, line in enumerate(lines):
        line.insert(number % len(line), TRICKY_WORDS[number % len(TRICKY_WORDS)])
    return "".join(" ".join(line) + "\n" for line in lines)


def count_jobs(log):
    """Count the jobs of each rule in Snakemake's output."""
    return Counter(re.findall(r"(?m)^\s*(?:local)?rule (\w+):", log))


@contextmanager
def conda_build_lock():
    """Hold a lock while environments are built, because all test processes share one conda."""
    home = Path(os.environ["COUNTBRIDGE_HOME"])
    home.mkdir(parents=True, exist_ok=True)
    with (home / "tests.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@dataclass
class Project:
    """A workflow project folder with a small corpus."""

    folder: Path
    name: str = "lee_e"
    settings: dict = field(default_factory=dict)  # overrides that every `configure` call applies

    @classmethod
    def create(cls, folder, **settings):
        write_project(folder)
        project = cls(folder, settings=settings)
        project.configure()
        project.corpus.parent.mkdir()
        project.corpus.write_text(small_text())
        return project

    @property
    def corpus(self):
        return self.folder / SMALL_CONFIG["corpus"]

    @property
    def results(self):
        return self.folder / "results" / self.name

    def copy(self, folder, results=True):
        """Copy the project, with or without its results.

        Modification times are preserved, so Snakemake's metadata stays valid and all copies can
        share numba's cache.
        """
        excluded = ["__pycache__"] + ["results", ".snakemake"] * (not results)
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(*excluded))
        for package in self.folder.glob("src/**/__init__.py"):
            cache = package.with_name("__pycache__")
            cache.mkdir(exist_ok=True)
            (folder / cache.relative_to(self.folder)).symlink_to(cache)
        return Project(folder, self.name, self.settings)

    def configure(self, **changes):
        """Write config.yaml: SMALL_CONFIG, overridden by `settings` and then by `changes`."""
        config = SMALL_CONFIG | self.settings | changes
        for key, section in SMALL_CONFIG.items():
            if isinstance(section, dict):
                config[key] = section | changes.get(key, {})
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def command(self, *arguments):
        return [str(self.folder / "run"), *map(str, arguments), "--cores", "2"]

    def run(self, *arguments, succeeds=True, **options):
        """Call ./run, assert that it succeeds (or fails), and return its output."""
        result = subprocess.run(
            self.command(*arguments),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        assert (result.returncode == 0) == succeeds, result.stdout[-5000:]
        return result.stdout

    def planned_jobs(self, *arguments, **options):
        """Count the jobs of each rule that a dry run lists."""
        return count_jobs(self.run(*arguments, "--dry-run", **options))

    def log(self):
        """Return Snakemake's full log of the last run."""
        return max(self.folder.glob(".snakemake/log/*.log")).read_text()

    def environment(self, name, *arguments):
        """Return the folder of a conda environment that this config needs."""
        listing = self.run("--list-conda-envs", *arguments)
        return (self.folder / re.search(rf"envs/{name}\.yaml\s+(\S+)", listing)[1]).resolve()

    def table(self, name):
        return pd.read_csv(self.results / "tables" / f"{name}.tsv", sep="\t", quoting=3)

    def tables(self):
        return {file.name: file.read_text() for file in (self.results / "tables").glob("*.tsv")}
