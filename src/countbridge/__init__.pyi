from ._bridge.api import Bridge as Bridge
from ._bridge.api import fit as fit
from ._bridge.api import load as load
from ._bridge.induce import Induced as Induced
from ._bridge.vectorizer import TextVectorizer as TextVectorizer
from ._compare.alignment import Alignment as Alignment
from ._compare.alignment import align as align
from ._compare.api import Comparison as Comparison
from ._compare.api import compare as compare
from ._contrast.api import Contrast as Contrast
from ._contrast.api import contrast as contrast
from ._contrast.export import WordVectors as WordVectors
from ._counting.api import count as count
from ._distill.api import StaticEncoder as StaticEncoder
from ._distill.api import distill as distill
from ._errors import CountbridgeError as CountbridgeError
from ._errors import CountbridgeWarning as CountbridgeWarning
from ._evaluation.api import evaluate as evaluate
from ._solvers.solve import solve as solve
from ._spaces.space import Components as Components
from ._spaces.space import Space as Space
from ._spaces.vector_files import read_vectors as read_vectors
from ._spaces.vector_files import write_vectors as write_vectors
from ._text.tokenizer import tokenize as tokenize
from ._training.api import train as train

__version__: str
