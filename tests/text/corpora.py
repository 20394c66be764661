from countbridge._text.normalize import RULES_VERSION
from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus


def lines(source, rules=RULES_VERSION, **settings):
    """The tokens, with | at the end of each line."""
    tokens = tokenize_corpus(source, TextSpec(**settings), 1, rules=rules)
    words = [*tokens.types, "|"]
    return " ".join(words[id] for id in tokens.ids.tolist())
