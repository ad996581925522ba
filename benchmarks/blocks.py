"""A block as a subject of the sweep: `run` at every load, and `process` on chunks of three sizes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from sigkit import Block, Frame
from sigkit.core import SegmentBlock
from sigkit.testing import inputs_for

from . import floors
from .timing import Case, Load, Subject, Work

FS = 12_000
CHUNKS = (1, 64, 4096)
FRAME = 4096  # for blocks that stream only behind Frame
_MOST_CALLS = 2 * FRAME

#: From the signal, laid out with time last as other libraries like it, to their ways of doing the job.
Others = Callable[[np.ndarray], dict[str, Work]]


def noise(load: Load) -> np.ndarray:
    """White noise, `(channels, rows)` or `(rows,)`."""
    return np.random.default_rng(0).standard_normal((load.channels, load.rows)).astype(load.dtype).squeeze()


def swept(
    block: Block | Callable[[Load], Block],
    peers: Others = lambda lines: {},
    floor: Others | None = None,
    *,
    name: str | None = None,
    target: float = 2,
    live: Callable[[np.ndarray], dict[str, Callable[[np.ndarray], object]]] = lambda lines: {},
    signal: Callable[[Load], np.ndarray] = noise,
    **sizes,
) -> Subject:
    """The subject for `block`, or for the block that a function makes for each load.

    `floor` is a memory copy by default. `live` gives the peers that stream, as functions of one chunk.
    A block that takes another's output is timed on that output by itself, and streams behind the other.
    """

    def cases(load: Load) -> Iterator[Case]:
        recipe = block if isinstance(block, Block) else block(load)
        lines = signal(load)
        inputs = given = inputs_for(recipe, np.ascontiguousarray(lines.T))
        source = recipe.source and (Frame(min(FRAME, load.rows)) if _on_frames(recipe) else recipe.source)
        run = partial(recipe.run, *inputs, fs=FS)
        if source and not _on_frames(recipe):
            given = [source.run(inputs[0], fs=FS)]
            run = partial(recipe.run, *given, fs=FS)
            if not hasattr(recipe, "transform"):  # only an inverse knows by itself what its rows mean
                run = partial(_behind, recipe, source.describe(inputs[0], fs=FS), *given)
        made = run()
        least = floor(lines) if floor else floors.copy(given[0], *(made if isinstance(made, tuple) else [made]))
        del made
        yield Case("run", run, peers(lines), target, lines.size, least)
        if load.label == "usual":
            chain = source | recipe if source else recipe
            for size in CHUNKS:
                yield _chunked(chain, inputs, size, live(lines))

    return Subject(name or type(block).__name__, cases, **sizes)


def _on_frames(block: Block) -> bool:
    return isinstance(block, SegmentBlock) or isinstance(block.source, Frame)


def _behind(block: Block, spec, rows: np.ndarray) -> np.ndarray:
    return block.stream(spec=spec).process(rows)


def _chunked(block: Block, inputs: list[np.ndarray], size: int, peers: dict[str, Callable]) -> Case:
    """A stream in its steady state. The floor is a Python call that copies each chunk."""
    starts = range(0, min(len(inputs[0]), size * _MOST_CALLS), size)
    chunks = [[x[start : start + size] for x in inputs] for start in starts]

    def each(process: Callable) -> Work:
        def work() -> None:
            for chunk in chunks:
                process(*chunk)

        return work

    others = {name: each(process) for name, process in peers.items()}
    least = {"a call and a copy": each(lambda *chunk: chunk[0].copy())}
    return Case(
        f"chunks of {size:,}", each(block.stream(FS).process), others, 2, len(chunks) * chunks[0][0].size, least
    )
