import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from countbridge import CountbridgeError
from countbridge._storage.tables import read_table, write_table

pytest.importorskip("nltk")

from countbridge._pipeline.analysis.wordnet import write_senses

NLTK_DATA = Path(os.environ.get("NLTK_DATA", Path(sys.prefix, "lib", "nltk_data")))


@pytest.mark.skipif(not NLTK_DATA.is_dir(), reason="needs WordNet: set NLTK_DATA")
def test_words_get_wordnets_senses_and_their_commonest_part_of_speech(tmp_path):
    words = ["dog", "run", "was", "good", "quickly", "Mice", "the", "null", '"', "$x$"]
    write_table(tmp_path / "vocab.tsv", pd.DataFrame({"word": words}))
    write_senses(tmp_path / "vocab.tsv", NLTK_DATA, tmp_path / "wordnet.tsv")
    found = read_table(tmp_path / "wordnet.tsv").set_index("word")
    assert found["pos"].to_dict() == {
        "dog": "noun",
        "run": "verb",
        "was": "verb",
        "good": "adjective",
        "quickly": "adverb",
        "Mice": "noun",
        "null": "adjective",
    }
    assert found.loc[["dog", "run"], "senses"].tolist() == [7 + 1, 16 + 41]


def test_a_missing_wordnet_names_the_switch(tmp_path):
    with pytest.raises(CountbridgeError, match="wordnet: false"):
        write_senses(tmp_path / "vocab.tsv", tmp_path, tmp_path / "wordnet.tsv")
