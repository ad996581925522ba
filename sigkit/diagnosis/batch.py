"""Many recordings: files, folders and manifests become jobs, and a bad one costs only its own row."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..core.errors import InputError, SigkitError
from ..io import SUFFIXES, is_manifest, read_manifest
from .results import HEALTHY
from .setup import Setup

Result = TypeVar("Result")
Sources = str | PathLike[str] | Sequence[str | PathLike[str]]
Progress = Callable[[Sequence[Any]], Iterable[Any]]
_SOUND_LABELS = ("normal", "good", "ok", "sound")


@dataclass(frozen=True)
class Job:
    """One recording to process.

    Attributes:
        file: Its name as the user gave it.
        defaults: The options that hold unless its manifest row has its own.
        values: That row.
    """

    file: str
    path: Path
    defaults: Setup
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def setup(self) -> Setup:
        return self.defaults.updated(self.values)

    @property
    def label(self) -> str:
        """Its label in one spelling: `Inner race` is `inner_race`, and `Normal` is `healthy`."""
        if "label" not in self.values:
            raise InputError("it has no label; fill that cell in")
        label = re.sub(r"[\s_-]+", "_", self.values["label"].casefold())
        return HEALTHY if label in _SOUND_LABELS else label


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """What became of one job: its `result`, or the `error` that stopped it."""

    file: str
    result: Result | None = None
    error: str | None = None


def collect(sources: Sources, defaults: Setup, required: Sequence[str] = ()) -> list[Job]:
    """The jobs in files, folders (searched throughout) and manifests. With `required` columns, only manifests."""
    jobs = []
    for path in map(Path, [sources] if isinstance(sources, str | PathLike) else sources):
        if required or is_manifest(path):
            for entry in read_manifest(path, required):
                values = dict(entry.values)
                if "baseline" in values:
                    values["baseline"] = path.parent / values["baseline"].replace("\\", "/")
                jobs.append(Job(entry.file, entry.path, defaults, values))
        elif path.is_dir():
            found = sorted(file for file in path.rglob("*") if _is_recording(file, path))
            if not found:
                raise InputError(f"{path} holds no recordings ({' '.join(sorted(SUFFIXES))}); name the files instead")
            jobs += [Job(str(file), file, defaults) for file in found]
        else:
            jobs.append(Job(str(path), path, defaults))
    return jobs


def _is_recording(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    # Loggers often name a file by its time alone, as in 2004.02.17.07.12.39.
    known = file.suffix.lower() in SUFFIXES or file.suffix[1:].isdecimal()
    return known and not hidden and file.is_file() and not is_manifest(file)


def attempt(work: Callable[[Job], Result], job: Job) -> Outcome[Result]:
    """Do one job, and keep an error as its outcome."""
    try:
        return Outcome(job.file, work(job))
    except (SigkitError, OSError, MemoryError) as error:
        return Outcome(job.file, error=str(error).removeprefix(f"{job.path}: ") or "there is not enough memory")


def process(work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress = iter) -> Iterator[Outcome[Result]]:
    """The outcome of each job, in order, as it finishes."""
    return (attempt(work, job) for job in progress(jobs))
