"""Real corpora, mostly from nltk_data, as lists of documents, for the checks of `contrast`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd


def texts(nltk_data: Path, pattern: str, encoding: str = "latin-1") -> list[str]:
    return [file.read_text(encoding) for file in sorted(nltk_data.glob(f"corpora/{pattern}"))]


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?]) ", " ".join(text.split()))


def dated(nltk_data: Path, name: str) -> pd.DataFrame:
    """The State of the Union or the inaugural addresses, whose files are named by year."""
    files = sorted(nltk_data.glob(f"corpora/{name}/*-*.txt"))
    rows = [(*file.stem.split("-")[:2], file.read_text("latin-1")) for file in files]
    return pd.DataFrame(rows, columns=["year", "president", "text"])


def novels(nltk_data: Path) -> pd.DataFrame:
    """The Portuguese prose of Machado de Assis, from 1864 to 1908, by the year in its title."""
    rows = []
    for text in texts(nltk_data, "machado/[cr][or]*/*.txt"):
        if year := re.search(r"\b(18[5-9]\d|190\d)\b", text[:200]):
            rows.append((year[1], " ".join(text.split())))
    return pd.DataFrame(rows, columns=["year", "text"])


def tweets(nltk_data: Path) -> pd.DataFrame:
    """20,000 tweets on the British election of 2015, most of them retweets."""
    file = nltk_data / "corpora/twitter_samples/tweets.20150430-223406.json"
    records: Iterable[dict] = map(json.loads, file.read_text("utf-8").splitlines())
    rows = [(each.get("retweeted_status", each)["id"], each["text"]) for each in records]
    return pd.DataFrame(rows, columns=["original", "text"])


def general_debate(folder: Path) -> pd.DataFrame:
    """The UN General Debate's speeches from 1970 to 2020, from files such as ALB_25_1970.txt."""
    named = (
        (re.fullmatch(r"(\w+)_\d+_(\d{4})", file.stem), file)
        for file in sorted(folder.rglob("*.txt"))
    )
    rows = [
        (name[1], int(name[2]), file.read_text("utf-8", errors="replace"))
        for name, file in named
        if name and 1970 <= int(name[2]) <= 2020
    ]
    return pd.DataFrame(rows, columns=["country", "year", "text"])


def ecco(folder: Path) -> pd.DataFrame:
    """The books of ECCO-TCP whose title page has a year of the eighteenth century."""
    books = (file.read_text("utf-8") for file in sorted(folder.glob("K*.txt")))
    dated = ((re.search(r"(?<!\d)17\d\d(?!\d)", text[:1500]), text) for text in books)
    return pd.DataFrame(
        [(int(year[0]), text) for year, text in dated if year], columns=["year", "text"]
    )
