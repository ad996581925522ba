"""Training a model on labelled recordings."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from .. import networks
from ..core.checks import one_of, whole_number
from ..core.errors import InputError
from .batch import Job, Outcome, Progress, Sources, collect
from .fleet import Workers
from .fusion import ModelBank
from .measurement import Measurement, opened, stretches
from .model import Features, Model, nearest
from .setup import Setup

NETWORKS = {"bp": "BPClassifier", "wavelet": "WaveletNetClassifier", "rbf": "RBFClassifier"}
_MARGIN, _LEAST_REACH = 1.5, 2.0  # a new machine differs more than those seen differ from each other


@dataclass(frozen=True)
class Example:
    """One labelled recording, reduced to a row.

    Attributes:
        groups: Its specimen and machine, where the manifest names them.
        loudness: Its RMS in decibels.
        fingerprint: Equal for copies of one recording, whatever their gain.
    """

    file: str
    label: str
    row: dict[str, float]
    groups: dict[str, str]
    loudness: float
    fingerprint: str

    @classmethod
    def of(
        cls, file: str, label: str, measurement: Measurement, row: dict[str, float], groups: dict[str, str]
    ) -> "Example":
        x = measurement.samples[:, 0]
        shape = np.packbits(np.diff(x[:4096]) > 0).tobytes() + str(len(x)).encode()
        return cls(
            file, label, row, groups, 20 * float(np.log10(x.std(dtype=float))), hashlib.sha256(shape).hexdigest()
        )


def read_example(features: Features | None, job: Job) -> Example:
    """One job as an example; without `features`, its row is empty."""
    label, setup = job.label, job.setup
    with opened(job.path, setup) as recording:
        measurement = next(stretches(recording, setup))
    if measurement.unusable:
        raise InputError(measurement.unusable)
    groups: dict[str, str] = {
        name: job.values[name].casefold() for name in ("specimen", "machine", "equipment") if name in job.values
    }
    return Example.of(job.file, label, measurement, features.extract(measurement)[0] if features else {}, groups)


def fit_model(examples: Sequence[Example], features: Features, network: str = "bp", seed: int = 0) -> Model:
    """A model of these examples. Classes count equally, however many recordings each has."""
    one_of("network", network, NETWORKS)
    labels = [example.label for example in examples]
    if len(set(labels)) < 2:
        raise InputError(f"training needs usable recordings of two labels at least, and has {sorted(set(labels))}")
    columns = tuple(examples[0].row)
    rows = np.array([[example.row[name] for name in columns] for example in examples])
    if features.select and features.select < len(columns):
        from ..features import ReliefF

        kept = ReliefF(features.select).fit(rows, labels).get_support()
        columns, rows = tuple(compress(columns, kept)), rows[:, kept]
    estimator = getattr(networks, NETWORKS[network])(
        class_weight="balanced", random_state=whole_number("seed", seed, 0)
    )
    estimator.fit(rows, labels)
    seen = estimator.network_.inputs.apply(rows)
    groups = np.array([example.groups.get("specimen", example.file) for example in examples])
    apart = [nearest(seen[groups == one], seen[groups != one]).max() for one in set(groups) if (groups != one).any()]
    summary = f"{network} network on {', '.join(features.names)}, trained on {len(examples)} recordings"
    reach = max(_LEAST_REACH, _MARGIN * float(np.median(apart or [0])))
    return Model(features, columns, tuple(estimator.classes_.tolist()), estimator.network_, seen, reach, summary)


def train(
    manifest: Sources,
    *,
    features: str | Sequence[str] = "envelope",
    select: int | None = None,
    network: str = "bp",
    seed: int = 0,
    bank: bool = False,
    on_error: Callable[[Outcome], None] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = iter,
    **options: Any,
) -> Any:
    """Train a `Model` on the recordings of a manifest that has a `label` column.

    Args:
        features, select: See `Features`. Only `"envelope"` means the same on every machine.
        network: `"bp"`, `"wavelet"` or `"rbf"`.
        seed: One seed gives one model.
        bank: Return a `ModelBank`: a model for each value of the `equipment` column, with its labels' shares as priors.
        on_error: Is told of each recording that cannot be used, which is then left out. Without it, that raises.
        jobs, scheduler, progress: As for `diagnose_all`.
        options: Those of `Setup`, for rows that do not state them.

    Example:
        >>> model = train("pumps.csv", network="wavelet", bearing="6205")     # doctest: +SKIP
        >>> sigkit.save(model, "pumps.sigkit")                                # doctest: +SKIP
    """
    recipe = Features(features, select)
    one_of("network", network, NETWORKS)
    listed = collect(manifest, Setup(**options), ("label", "equipment") if bank else ("label",))
    outcomes = Workers(jobs, scheduler, progress).process(partial(read_example, recipe), listed)
    examples = succeeded(outcomes, on_error)
    if not bank:
        return fit_model(examples, recipe, network, seed)
    kinds = grouped(examples, "equipment")
    models = {kind: fit_model(members, recipe, network, seed) for kind, members in kinds.items()}
    counts = {kind: Counter(example.label for example in members) for kind, members in kinds.items()}
    return ModelBank(
        models, {kind: {label: n / one.total() for label, n in one.items()} for kind, one in counts.items()}
    )


def grouped(examples: Sequence[Example], by: str) -> dict[str, list[Example]]:
    """The examples of each specimen, machine or kind of equipment."""
    groups = defaultdict(list)
    for example in examples:
        if by not in example.groups:
            raise InputError(f"{example.file} names no {by}; fill that cell in")
        groups[example.groups[by]].append(example)
    return groups


def succeeded(outcomes: Any, on_error: Callable[[Outcome], None] | None) -> list[Any]:
    """The results of the jobs that worked."""
    results = []
    for outcome in outcomes:
        if outcome.error is None:
            results.append(outcome.result)
        elif on_error is None:
            raise InputError(f"{outcome.file}: {outcome.error}")
        else:
            on_error(outcome)
    return results
