"""The built-in network, which turns the evidence for each bearing fault into a probability."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ..core.archive import load
from ..features.families import MEASURES
from ..machines import BEARING_FAULTS
from ..networks import Network

BUILT_IN = Path(__file__).with_name("judge.sigkit")
_FAULTS = len(BEARING_FAULTS)
_SCORE = MEASURES.index("score")
_CAGE_MEASURES = [MEASURES.index(name) for name in ("score", "first", "second", "third", "higher", "depth", "kurtosis")]


def candidates(evidence: np.ndarray) -> np.ndarray:
    """From rows of evidence `(n, columns)` to `(n, faults, inputs)`: each fault's own case, beside its rivals'.

    One network judges all four faults, so what it learns of one comb of lines holds for the others.
    """
    families = evidence[:, : _FAULTS * len(MEASURES)].reshape(len(evidence), _FAULTS, len(MEASURES))
    common = np.hstack([families[:, -1, _CAGE_MEASURES], evidence[:, _FAULTS * len(MEASURES) :]])
    rows = []
    for fault, which in enumerate(np.eye(_FAULTS)):
        rivals = [other for other in range(_FAULTS - 1) if other != fault]
        rival = families[:, rivals, _SCORE].max(axis=1, keepdims=True)
        rows.append(np.hstack([families[:, fault], rival, common, np.tile(which, (len(evidence), 1))]))
    return np.stack(rows, axis=1)


@dataclass(frozen=True, eq=False)
class Judge:
    """A network over `candidates`, with the probabilities at which it speaks.

    Attributes:
        network: Its last output is the probability that a candidate is real.
        finding: From here up a fault is reported.
        doubt: From here up to `finding` the answer is "inconclusive", not "healthy".
    """

    network: Network
    finding: float
    doubt: float

    def probabilities(self, evidence: np.ndarray) -> np.ndarray:
        """`(n, faults)` for rows of evidence `(n, columns)`."""
        rows = candidates(evidence)
        return self.network.predict(rows.reshape(-1, rows.shape[-1]))[:, -1].reshape(rows.shape[:2])


@cache
def built_in() -> Judge:
    """The judge that ships with sigkit; `scripts/train_judge.py` makes it."""
    return load(BUILT_IN)
