from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus


def lines(source, **settings):
    """The tokens, with | at the end of each line."""
    tokens = tokenize_corpus(source, TextSpec(**settings), 1)
    words = [*tokens.types, "|"]
    return " ".join(words[id] for id in tokens.ids.tolist())
