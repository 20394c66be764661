"""Graded sense differences between genres, from SemCor's sense labels (Miller et al. 1993).

As in SemEval-2020 Task 1, a word's grade is the Jensen-Shannon distance between its sense
distributions in the two groups.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from scipy.spatial.distance import jensenshannon

# The letters are the Brown Corpus's category codes.
GENRES = {"fiction": "klmnpr", "learned": "hj", "press and lore": "abcdef"}
MIN_OCCURRENCES = 25  # in each group


def genre_contrasts(nltk_data: Path) -> Iterator[tuple[str, pd.DataFrame, dict[str, float]]]:
    """Yield each genre's name, the lemmatised sentences, and the grades of nouns and verbs.

    The sentences' column `group` separates that genre from all the others.
    """
    rows, senses = [], []
    for file in sorted(nltk_data.glob("corpora/semcor/brown[12]/tagfiles/*.xml")):
        for sentence in re.findall(r"<s snum.*?</s>", file.read_text("utf-8"), re.DOTALL):
            words = []
            for attributes, surface in re.findall(r"<wf ([^>]*)>([^<]*)</wf>", sentence):
                tag = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
                word = surface.lower() if "pn" in tag else tag.get("lemma", surface.lower())
                if "wnsn" in tag and "pn" not in tag and tag["pos"][:2] in ("NN", "VB"):
                    word += "_" + tag["pos"][:2].lower()
                    senses.append((word, file.name[3], tag["wnsn"]))
                words.append(word)
            rows.append((" ".join(words), file.name[3]))
    sentences = pd.DataFrame(rows, columns=["text", "genre"])
    occurrences = pd.DataFrame(senses, columns=["word", "genre", "sense"])
    occurrences = occurrences[
        occurrences.groupby("word")["sense"].transform("size") >= 2 * MIN_OCCURRENCES
    ]
    for name, letters in GENRES.items():
        grades = {}
        for word, word_rows in occurrences.groupby("word"):
            counts = pd.crosstab(
                word_rows["genre"].isin(list(letters)), word_rows["sense"]
            ).to_numpy()
            if len(counts) == 2 and counts.sum(axis=1).min() >= MIN_OCCURRENCES:
                grades[word] = jensenshannon(*counts)
        yield name, sentences.assign(group=sentences["genre"].isin(list(letters))), grades
