"""Graded differences in sense between genres, from SemCor's labels (Miller et al. 1993).

As in SemEval-2020 Task 1, a word's grade is the Jensen-Shannon distance between two groups' senses.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.spatial.distance import jensenshannon

GENRES = {"fiction": "klmnpr", "learned": "hj", "press and lore": "abcdef"}  # the Brown Corpus's
MIN_USES = 25  # in each group


def genre_contrasts(nltk_data: Path) -> Iterator[tuple[str, pd.DataFrame, dict[str, float]]]:
    """For each genre against the rest: lemmatised sentences, and the grades of nouns and verbs."""
    rows, senses = [], []
    for file in sorted(nltk_data.glob("corpora/semcor/brown[12]/tagfiles/*.xml")):
        for sentence in re.findall(r"<s snum.*?</s>", file.read_text("utf-8"), re.DOTALL):
            words = []
            for attributes, written in re.findall(r"<wf ([^>]*)>([^<]*)</wf>", sentence):
                tag = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
                word = written.lower() if "pn" in tag else tag.get("lemma", written.lower())
                if "wnsn" in tag and "pn" not in tag and tag["pos"][:2] in ("NN", "VB"):
                    word += "_" + tag["pos"][:2].lower()
                    senses.append((word, file.name[3], tag["wnsn"]))
                words.append(word)
            rows.append((" ".join(words), file.name[3]))
    sentences = pd.DataFrame(rows, columns=["text", "genre"])
    uses = pd.DataFrame(senses, columns=["word", "genre", "sense"])
    uses = uses[uses.groupby("word")["sense"].transform("size") >= 2 * MIN_USES]
    for name, letters in GENRES.items():
        grades = {}
        for word, some in uses.groupby("word"):
            counts = pd.crosstab(some["genre"].isin(list(letters)), some["sense"]).to_numpy()
            if len(counts) == 2 and counts.sum(axis=1).min() >= MIN_USES:
                grades[word] = jensenshannon(*counts)
        yield name, sentences.assign(group=sentences["genre"].isin(list(letters))), grades
