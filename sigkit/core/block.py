"""The recipe that every signal-processing step is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .errors import InputError
from .signals import as_rows
from .spec import Spec
from .stage import Stage
from .stream import Stream
from .whole import run_whole, whole_spec


class Block:
    """A recipe: a frozen dataclass of parameters, checked when made, with no signal state.

    A subclass implements `open`. `a | b` feeds one block into the next, and `a & b` runs two
    on the same input and joins their columns; a plain function may stand for either.

    Example:
        >>> from sigkit import Frame
        >>> peaks = Frame(2) | (lambda frames: frames.max(axis=-1))
        >>> peaks.run([1, 5, 2, 3])
        array([5., 3.])
        >>> peaks.stream().process([1, 5, 2])
        array([5.])
    """

    #: Parameters that `Stream.tune` may change in mid-run.
    tunable: ClassVar[tuple[str, ...]] = ()
    #: What `stream` returns. Blocks of two inputs have streams of their own.
    stream_class: ClassVar[type[Stream]] = Stream

    def open(self, spec: Spec) -> Stage:
        """Fresh state for input described by `spec`. Raises `InputError` if it cannot be processed."""
        raise NotImplementedError

    def stream(
        self,
        fs: float | None = None,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
        *,
        spec: Spec | None = None,
    ) -> Any:
        """Start a run at `fs` Hz. The first chunk fixes what is left out; or give it all as `spec`."""
        return self.stream_class(self, fs, channels, dtype, spec=spec)

    def run(self, x: ArrayLike, *, fs: float | None = None) -> np.ndarray:
        """Process a whole signal, `(n,)` or `(n, channels)`, sampled at `fs` Hz."""
        rows = as_rows(x)
        spec = whole_spec(rows, fs)
        return run_whole(self.open(spec), spec, rows)

    def describe(self, x: ArrayLike, *, fs: float | None = None) -> Spec:
        """The spec of the rows that `run(x, fs=fs)` returns: their times, columns and frequencies."""
        return self.open(whole_spec(as_rows(x), fs)).spec

    def __or__(self, other: Block | Callable[[np.ndarray], np.ndarray]) -> Block:
        from .chain import Chain

        return Chain.of(self, other)

    def __ror__(self, other: Callable[[np.ndarray], np.ndarray]) -> Block:
        from .chain import Chain

        return Chain.of(other, self)

    def __and__(self, other: Block | Callable[[np.ndarray], np.ndarray]) -> Block:
        from .chain import Parallel

        return Parallel.of(self, other)

    def __rand__(self, other: Callable[[np.ndarray], np.ndarray]) -> Block:
        from .chain import Parallel

        return Parallel.of(other, self)

    def tuned(self, name: str, value: object) -> Block:
        """This recipe with one tunable parameter changed, in whichever of its parts has it."""
        variants = self._variants(name, value)
        if not variants:
            position, _, name = name.rpartition(".")
            owner = f"block {position}" if position else type(self).__name__
            raise InputError(f"{name} of {owner} cannot change in mid-run; open a new stream")
        if len(variants) > 1:
            raise InputError(f"{len(variants)} blocks have {name}; say which, as in tune(0, {name}=...)")
        return variants[0]

    def _variants(self: Any, name: str, value: object) -> list[Block]:
        if name in self.tunable:
            return [replace(self, **{name: value})]
        found: list[Block] = []
        for field in fields(self) if is_dataclass(self) else ():
            part = getattr(self, field.name)
            if isinstance(part, Block):
                found += [replace(self, **{field.name: new}) for new in part._variants(name, value)]  # type: ignore[type-var]
        return found

    def _set(self, **params: object) -> None:
        """Store checked parameters from `__post_init__`."""
        for name, value in params.items():
            object.__setattr__(self, name, value)

    # What `check_block` needs to know to try a block by itself.

    @property
    def source(self) -> Block | None:
        """A block that turns a plain signal into this one's input, if that is not a plain signal."""
        return None

    @property
    def min_channels(self) -> int:
        """The fewest channels it takes."""
        return 1

    @property
    def mixes_channels(self) -> bool:
        """Whether one channel's output depends on the others."""
        return False

    @property
    def tolerance(self) -> float:
        """How far chunking may change the output, as a share of its peak, beyond rounding."""
        return 0.0
