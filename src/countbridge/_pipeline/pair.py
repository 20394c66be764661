"""The inputs that every step of a source and target pair reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from scipy import sparse

from countbridge._mapping.split import Split
from countbridge._storage.matrices import read_explicit, read_trained
from countbridge._storage.split import read_split


@dataclass(frozen=True)
class PairFiles:
    source: str
    target: str
    split: str

    def read(self) -> tuple[sparse.csr_array, NDArray[Any], Split]:
        """The matrices are memory-mapped, so jobs on one node share them."""
        targets = read_trained(self.target)
        return read_explicit(self.source), targets, read_split(self.split, len(targets))


def pair_of(path: str) -> dict[str, object]:
    """The source and the target of a file under results/{corpus}/pairs/."""
    source, target = Path(path).parts[3:5]
    return {"source": source, "target": target}
