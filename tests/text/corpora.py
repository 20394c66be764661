from countbridge._text.spec import TextSpec
from countbridge._text.tokenizer import tokenize_corpus


def token_string(source, **settings):
    """Tokenise a corpus, and return its tokens joined by spaces, with | for each line end."""
    tokens = tokenize_corpus(source, TextSpec(**settings), 1)
    words = [*tokens.types, "|"]
    return " ".join(words[token_id] for token_id in tokens.ids.tolist())
