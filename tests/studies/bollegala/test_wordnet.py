"""The real WordNet is tried in tests/workflow/test_nltk.py, in its own environment."""

import pytest

import countbridge as cb
from countbridge._studies.bollegala.wordnet import senses_table


def test_a_missing_wordnet_names_the_switch(tmp_path):
    with pytest.raises(cb.CountbridgeError, match="wordnet: false"):
        senses_table(["dog"], tmp_path)
