"""WordNet error handling. Real lookups are tested in tests/nltk_data/test_nltk.py."""

import pytest

import countbridge as cb
from countbridge._studies.bollegala.wordnet import senses_table


def test_missing_wordnet_error_names_config_key(tmp_path):
    with pytest.raises(cb.CountbridgeError, match="wordnet: false"):
        senses_table(["dog"], tmp_path)
