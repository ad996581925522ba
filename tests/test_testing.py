"""`check_block` catches a block that breaks each law."""

from dataclasses import dataclass

import numpy as np
import pytest

from sigkit import Block
from sigkit.core import Stage
from sigkit.testing import check_block


class Delay(Stage):
    state = ("last",)

    def __init__(self, spec):
        super().__init__(spec)
        self.last = np.zeros((1, *spec.shape), spec.dtype)

    def process(self, chunk):
        joined = np.concatenate([self.last, chunk])
        self.last = joined[-1:].copy()
        return joined[:-1]


class Forgetful(Delay):
    def process(self, chunk):
        return np.concatenate([self.last, chunk])[:-1]


class Mistimed(Delay):
    smear = 0


class Scribbling(Delay):
    def process(self, chunk):
        rows = super().process(chunk)
        self.last = chunk[-1:] if len(chunk) == 333 else self.last
        return rows


class Unsaved(Delay):
    state = ()


class Mixing(Delay):
    def process(self, chunk):
        return super().process(chunk[:, ::-1] if chunk.ndim == 2 else chunk)


class Hoarding(Delay):
    def process(self, chunk):
        self.__dict__.setdefault("kept", []).append(chunk.copy())
        return super().process(chunk)


@dataclass(frozen=True)
class Using(Block):
    stage: type

    def open(self, spec):
        return self.stage(spec)


def test_a_lawful_block_passes():
    assert Using(Delay).run([1, 2, 3]).tolist() == [0, 1, 2]
    check_block(Using(Delay))


@pytest.mark.parametrize(
    ("stage", "law"), [(Forgetful, 1), (Mistimed, 2), (Scribbling, 3), (Unsaved, 4), (Mixing, 5), (Hoarding, 7)]
)
def test_a_broken_law_is_named(stage, law):
    with pytest.raises(AssertionError, match=f"breaks law {law}"):
        check_block(Using(stage))
