"""Loaders of real corpora, mostly from nltk_data, for the `contrast` benchmarks."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd


def texts(nltk_data: Path, pattern: str, encoding: str = "latin-1") -> list[str]:
    return [file.read_text(encoding) for file in sorted(nltk_data.glob(f"corpora/{pattern}"))]


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?]) ", " ".join(text.split()))


def load_addresses(nltk_data: Path, name: str) -> pd.DataFrame:
    """Load the State of the Union or inaugural addresses, with the year and president of each."""
    files = sorted(nltk_data.glob(f"corpora/{name}/*-*.txt"))
    rows = [(*file.stem.split("-")[:2], file.read_text("latin-1")) for file in files]
    return pd.DataFrame(rows, columns=["year", "president", "text"])


def novels(nltk_data: Path) -> pd.DataFrame:
    """Load Machado de Assis's Portuguese prose (1864 to 1908), dated by the year in each title."""
    rows = []
    for text in texts(nltk_data, "machado/[cr][or]*/*.txt"):
        if year := re.search(r"\b(18[5-9]\d|190\d)\b", text[:200]):
            rows.append((year[1], " ".join(text.split())))
    return pd.DataFrame(rows, columns=["year", "text"])


def tweets(nltk_data: Path) -> pd.DataFrame:
    """Load 20,000 tweets about the 2015 UK election, most of which are retweets."""
    file = nltk_data / "corpora/twitter_samples/tweets.20150430-223406.json"
    records: Iterable[dict] = map(json.loads, file.read_text("utf-8").splitlines())
    rows = [(record.get("retweeted_status", record)["id"], record["text"]) for record in records]
    return pd.DataFrame(rows, columns=["original", "text"])


def general_debate(folder: Path) -> pd.DataFrame:
    """Load the UN General Debate speeches of 1970 to 2020, from files such as ALB_25_1970.txt."""
    matches = (
        (re.fullmatch(r"(\w+)_\d+_(\d{4})", file.stem), file)
        for file in sorted(folder.rglob("*.txt"))
    )
    rows = [
        (match[1], int(match[2]), file.read_text("utf-8", errors="replace"))
        for match, file in matches
        if match and 1970 <= int(match[2]) <= 2020
    ]
    return pd.DataFrame(rows, columns=["country", "year", "text"])


def ecco(folder: Path) -> pd.DataFrame:
    """Load the ECCO-TCP books whose title page has an eighteenth-century year."""
    books = (file.read_text("utf-8") for file in sorted(folder.glob("K*.txt")))
    matches = ((re.search(r"(?<!\d)17\d\d(?!\d)", text[:1500]), text) for text in books)
    return pd.DataFrame(
        [(int(year[0]), text) for year, text in matches if year], columns=["year", "text"]
    )
