"""Parts of a feedback loop, plants and controllers alike: two numbers in and one out at every sample.

A part is a kernel `law(a, b, settings, memory) -> float` on two float64 arrays. `settings` follows from
the recipe, and `memory` is all the state. A law that cannot go on returns NaN and has changed nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import ArrayLike

from ..core import Block, DivergenceError, InputError, ShapeError, Spec, Stage, Stream
from ..core.checks import fits_in_memory
from ..core.compiled import kernel
from ..core.linking import address, call_float
from ..core.signals import in_dtype, require_finite, working_dtype

_DOUBLE = np.dtype(np.float64)
_REALS = (float, int, np.floating, np.integer)
_LARGEST = 1e30  # float32 holds it, and float64 its products
_BATCH_PRODUCTS = 2**27  # a fraction of a second of work


class Response(NamedTuple):
    """A run in closed loop: the plant's true `output` at each sample, and the `command` that answered it."""

    output: np.ndarray
    command: np.ndarray


class LoopStage(Stage):
    """The state of one part. `cost` is about how many products a sample takes."""

    state: ClassVar[tuple[str, ...]] = ("memory",)
    may_refuse = True

    def __init__(
        self, part: Part, spec: Spec, law: Callable[..., float], settings: ArrayLike, memory: ArrayLike, cost: int = 0
    ) -> None:
        spec.require_signal(part, real=True)
        if spec.width > 2:
            raise ShapeError(f"{type(part).__name__} takes {' and '.join(part.inputs)}, not {spec.width} channels")
        super().__init__(spec.but(shape=(), columns=None, frequencies=None, unit=None))
        self.part, self.law = part, law
        self.settings, self.memory = np.array(settings, np.float64), np.array(memory, np.float64)
        self.batch = max(1, min(self.batch, _BATCH_PRODUCTS // (1 + cost)))

    @property
    def address(self) -> int:
        """Where other kernels find the law."""
        return address(self.law, float, float, float, _DOUBLE, _DOUBLE)

    def process(self, chunk: np.ndarray) -> np.ndarray:
        """In a chain, the two inputs are two channels."""
        if chunk.shape[1:] == (2,):
            return self.advance(*self.checked(chunk[:, 0], chunk[:, 1], names=self.part.inputs))
        if not isinstance(self.part, Plant):
            raise ShapeError(f"in a chain, {type(self.part).__name__} takes two channels: {self.part.inputs}")
        return self.advance(*self.checked(chunk, 0, names=self.part.inputs))

    def advance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        out = np.empty(len(a))
        if not _each(self.address, self.settings, self.memory, a, b, out):
            raise self.failure()
        return out.astype(self.spec.dtype, copy=False)

    def failure(self) -> Exception:
        """What to raise when the law has returned NaN."""
        return DivergenceError(f"{self.part!r:.200} grew without bound; lower the loop's gain")

    @staticmethod
    def checked(*signals: ArrayLike, names: tuple[str, ...], start: int = 0) -> list[np.ndarray]:
        """Real signals of one length as float64 arrays. A single number stands for a constant signal."""
        arrays = [np.asarray(signal) for signal in signals]
        arrays = [array[:, 0] if array.shape[1:] == (1,) else array for array in arrays]
        shapes = {array.shape for array in arrays} - {()}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
            given = ", ".join(f"{name} {array.shape}" for name, array in zip(names, arrays, strict=True))
            raise ShapeError(f"give signals of one length, each (n,), not {given}")
        result = []
        for name, array in zip(names, arrays, strict=True):
            if array.dtype.kind not in "biuf":
                raise InputError(f"{name} must hold real numbers, not {array.dtype}")
            rows = in_dtype(array if array.ndim else np.full(shape, array), _DOUBLE)
            if not _in_range(rows):
                require_finite(rows, name, start)
                raise InputError(f"{name} is above {_LARGEST:g} at sample {start + abs(rows).argmax()}; scale it down")
            result.append(rows)
        return result


def _precision(*signals: ArrayLike) -> np.dtype:
    return np.result_type(*(working_dtype(array.dtype) for array in map(np.asarray, signals) if array.ndim))


class LoopStream(Stream):
    """One run of a plant or a controller. `step` and `process` may be mixed; state has double precision."""

    block: Part
    stage: LoopStage
    _stage: Any

    def step(self, a: float, b: float | None = None) -> float:
        """One sample, on Python numbers: a plant's command and disturbance, or a controller's target and reading."""
        b = self.block.second(b)
        if isinstance(a, _REALS) and isinstance(b, _REALS) and self._fixed and not self._flushed:
            first, second, stage = float(a), float(b), self._stage
            if abs(first) + abs(second) < _LARGEST:
                result = stage.law(first, second, stage.settings, stage.memory)
                if result != result:
                    raise stage.failure()
                self.position += 1
                return result
        return self.process([a], [b]).item()

    def process(self, a: ArrayLike, b: ArrayLike | None = None) -> np.ndarray:  # type: ignore[override]
        """`step` over arrays `(n,)`. One of them may be a single number."""
        b = self.block.second(b)
        signals = LoopStage.checked(a, b, names=self.block.inputs, start=self.position)
        return _in_batches([self], _precision(a, b), signals, lambda stages, *parts: (stages[0].advance(*parts),))[0]

    def warm_up(self) -> Any:
        """Compile or load every kernel now, so that the first sample does not. Returns this stream, unchanged."""
        self.block.stream(spec=self.input_spec).process([0.0], [0.0])
        return self

    def flush(self) -> np.ndarray:
        """End the stream. Every sample has been answered already."""
        self._flushed = True
        return self.spec.empty()

    def close_loop(
        self, plant: Stream, target: ArrayLike, disturbance: ArrayLike = 0.0, noise: ArrayLike = 0.0
    ) -> Response:
        """Run this controller against the stream of a `plant`, in compiled code. Both go on from where they are.

        At each sample the controller gets `target` and the plant's output plus `noise`, and the
        plant gets the command and `disturbance`. Call `plant.tune` between calls to let it drift.
        """
        if isinstance(self.block, Plant) or not (isinstance(plant, LoopStream) and isinstance(plant.block, Plant)):
            raise InputError("close a loop as controller.stream(fs).close_loop(plant.stream(fs), target)")
        if plant.input_spec.fs != self.input_spec.fs:
            raise InputError(f"fs is {self.input_spec.fs} here and {plant.input_spec.fs} for the plant; use one rate")
        names = self.block.inputs[0], plant.block.inputs[1], "the sensor's noise"
        signals = LoopStage.checked(target, disturbance, noise, names=names, start=self.position)
        return Response(*_in_batches([self, plant], _precision(target, disturbance, noise), signals, _closed))


def _closed(stages: list[LoopStage], target: np.ndarray, disturbance: np.ndarray, noise: np.ndarray) -> tuple[Any, ...]:
    output, command = np.empty((2, len(target)))
    parts = [(stage.address, stage.settings, stage.memory) for stage in stages]
    failed = _close(*parts[0], *parts[1], target, disturbance, noise, output, command)
    if failed >= 0:
        raise stages[failed].failure()
    return output, command


def _in_batches(
    streams: list[LoopStream], dtype: np.dtype, signals: list[np.ndarray], work: Callable[..., tuple[Any, ...]]
) -> list[np.ndarray]:
    """Run `work(stages, *signals)` in batches short enough for Ctrl-C. If it fails, no stream has changed."""
    if any(stream._flushed for stream in streams):
        raise InputError("this stream has been flushed; open another with block.stream()")
    opened: list[Any] = [(s.input_spec, s.stage) if s._fixed else s._opened_for((), dtype) for s in streams]
    stages, count = [stage for _, stage in opened], len(signals[0])
    batch, before = min(stage.batch for stage in stages), [stage.snapshot() for stage in stages]
    try:
        pieces = [work(stages, *(x[at : at + batch] for x in signals)) for at in range(0, count or 1, batch)]
    except BaseException:
        for stage, snapshot in zip(stages, before, strict=True):
            stage.restore(snapshot)
        raise
    for stream, (spec, stage) in zip(streams, opened, strict=True) if count else ():
        stream.input_spec, stream._stage, stream._fixed = spec, stage, True
        stream.position += count
    return [np.concatenate(parts, dtype=stages[0].spec.dtype) for parts in zip(*pieces, strict=True)]


class Part(Block):
    """A block whose streams have `step`, so that it can stand in a feedback loop."""

    #: Names of the two inputs.
    inputs: ClassVar[tuple[str, str]]
    stream_class: ClassVar[type[LoopStream]] = LoopStream

    def open(self, spec: Spec) -> LoopStage:
        raise NotImplementedError

    def run(self, a: ArrayLike, b: ArrayLike | None = None, *, fs: float | None = None) -> np.ndarray:
        """The output for two inputs `(n,)`, from rest and with no feedback."""
        return self.stream(fs).process(a, b)

    def second(self, given: Any) -> Any:
        """The second input, which only a plant may go without."""
        if given is None:
            raise InputError(f"{type(self).__name__} takes two signals: {' and '.join(self.inputs)}")
        return given

    @property
    def mixes_channels(self) -> bool:
        return True


class Plant(Part):
    """Something to control. It takes a command and a disturbance, and answers with its output one sample later.

    The first value of its memory is that output.
    """

    inputs = ("the command", "the disturbance")

    def second(self, given: Any) -> Any:
        return 0.0 if given is None else given


def as_path(name: str, response: ArrayLike, most: int = 2**20) -> tuple[float, ...]:
    """A real impulse response, checked, as a recipe holds it."""
    (path,) = LoopStage.checked(response, names=(name,))
    if not 0 < len(path) <= most:
        raise InputError(f"{name} must be an impulse response of 1 to {most:,} samples, not {len(path):,}")
    return tuple(path.tolist())


def line_size(length: int) -> int:
    """The memory of a delay line: its cursor, then every sample twice, so that the latest are always in a row."""
    fits_in_memory("the delay line", 48 * length, "shorten the delay or lower fs")
    return 1 + 2 * length


@kernel
def push(memory: np.ndarray, line: int, length: int, value: float) -> int:
    """Add `value` to the delay line at `line`. Returns where its `length` samples now start, newest first."""
    cursor = int(memory[line]) - 1
    cursor = cursor if 0 <= cursor < length else length - 1
    memory[line] = cursor
    at = line + 1 + cursor
    memory[unsigned(at)] = memory[unsigned(at + length)] = value
    return at


@kernel
def newest(memory: np.ndarray, line: int, length: int) -> int:
    """What `push` last returned."""
    return line + 1 + min(max(int(memory[line]), 0), length - 1)


@kernel
def dot(first: np.ndarray, start: int, second: np.ndarray, at: int, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += first[unsigned(start + i)] * second[unsigned(at + i)]
    return total


@kernel
def _in_range(values: np.ndarray) -> bool:
    count = 0
    for i in range(len(values)):
        count += abs(values[i]) < _LARGEST
    return count == len(values)


@kernel
def _each(law: int, settings: np.ndarray, memory: np.ndarray, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> bool:
    for n in range(len(a)):
        out[n] = call_float(law, (a[n], b[n], settings, memory))
        if np.isnan(out[n]):
            return False
    return True


@kernel
def _close(
    controller: int,
    settings: np.ndarray,
    memory: np.ndarray,
    plant: int,
    plant_settings: np.ndarray,
    plant_memory: np.ndarray,
    target: np.ndarray,
    disturbance: np.ndarray,
    noise: np.ndarray,
    output: np.ndarray,
    command: np.ndarray,
) -> int:
    """Returns 0 if the controller fails or the loop runs away, 1 if the plant fails, and otherwise -1."""
    for n in range(len(target)):
        output[n] = plant_memory[0]
        command[n] = call_float(controller, (target[n], output[n] + noise[n], settings, memory))
        if not abs(command[n]) + abs(output[n]) < _LARGEST:
            return 0
        if np.isnan(call_float(plant, (command[n], disturbance[n], plant_settings, plant_memory))):
            return 1
    return -1
