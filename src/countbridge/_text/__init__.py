"""From a corpus in any accepted form to tokens, their documents and a vocabulary."""
