"""Learning controllers beside the best fixed PID, on plants that drift. Errors are integrated absolute errors."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

import numpy as np
from scipy.optimize import differential_evolution

from sigkit import InputError
from sigkit.control import BPPID, PID, Controller, FuzzyNeural, SmithPredictor
from sigkit.control.controller import ControlStream
from sigkit.simulate import DCDrive, DeadTimePlant
from sigkit.simulate.loops import LoopStream

SEEDS = range(20)
TUNING_SEEDS = range(1000, 1003)


@dataclass(frozen=True)
class Trial:
    """Stretches in which the setpoint steps at the start and the load half-way, as the plant drifts between them."""

    plant: DCDrive | DeadTimePlant
    fs: float
    stretch: int  # samples
    setpoints: tuple[float, float]
    load: float
    noise: float
    limits: tuple[float, float]
    drifts: dict[str, float]  # the greatest factor by which each parameter ends up or down
    stretches: int = 40

    def run(self, controller: Controller, seed: int, drift: bool) -> tuple[float, ControlStream, LoopStream]:
        """The integrated absolute error, and both streams as they end. The drift is complete half-way."""
        rng = np.random.default_rng(seed)
        ends = {name: factor ** rng.uniform(-1, 1) for name, factor in self.drifts.items()}
        setpoints = np.repeat(rng.uniform(*self.setpoints, (self.stretches, 1)), self.stretch, axis=1)
        loads = np.roll(np.repeat(rng.uniform(0, self.load, self.stretches), self.stretch), self.stretch // 2)
        signals = np.array([setpoints, loads.reshape(setpoints.shape), rng.normal(0, self.noise, setpoints.shape)])
        stream, plant = controller.stream(self.fs), self.plant.stream(self.fs)
        outputs = []
        for k, piece in enumerate(np.split(signals.reshape(3, -1), self.stretches if drift else 1, axis=1)):
            if 0 < (share := 2 * k / self.stretches) <= 1:
                plant.tune(**{name: getattr(self.plant, name) * end**share for name, end in ends.items()})
            outputs.append(stream.close_loop(plant, *piece).output)
        return np.abs(setpoints.ravel() - np.concatenate(outputs)).sum() / self.fs, stream, plant

    def unstable(self, stream: ControlStream, plant: LoopStream) -> bool:
        """Whether a loop that has had its run still swings after a small step, with no noise and no more learning."""
        with suppress(InputError):  # a fixed PID has no rate
            stream.tune(rate=0)
        low, high = self.setpoints
        setpoint = np.repeat([low, low + 0.02 * (high - low)], 10 * self.stretch)
        return bool(np.ptp(stream.close_loop(plant, setpoint).output[-self.stretch :]) > 1e-3 * (high - low))

    def best(self, bounds: list[tuple[float, float]]) -> PID:
        """The gains with the least error on the nominal plant, by a global search over their logarithms."""
        short = replace(self, stretches=12)

        def make(logarithms: np.ndarray) -> PID:
            return PID(*10**logarithms, limits=self.limits)

        def cost(logarithms: np.ndarray) -> float:
            return sum(short.run(make(logarithms), seed, False)[0] for seed in TUNING_SEEDS)

        return make(differential_evolution(cost, bounds, popsize=10, tol=1e-3, rng=0, polish=False).x)


DRIVE = Trial(
    DCDrive(), 1000, 600, (500, 1500), 40, 0.5, (-10, 10), {"mechanical": 3, "armature": 1.5, "converter_gain": 1.3}
)
PROCESS = Trial(DeadTimePlant(), 2, 800, (0.5, 1.5), 0.2, 0.002, (-1, 4), {"gain": 1.5, "lag": 1.5})


def compare(trial: Trial, controllers: dict[str, Callable[[int], Controller]], seeds: range = SEEDS) -> None:
    for drift in (False, True):
        print("  drifting plant" if drift else "  nominal plant")
        first = None
        for name, make in controllers.items():
            runs = [trial.run(make(seed), seed, drift) for seed in seeds]
            costs = np.array([run[0] for run in runs])
            first = costs if first is None else first
            ratios = costs / first
            print(
                f"    {name:22} mean error {costs.mean():7.1f}; to the first: median {np.median(ratios):.2f}, "
                f"worst {ratios.max():.2f}, lower in {(ratios < 1).sum():2}; "
                f"unstable in {sum(trial.unstable(*run[1:]) for run in runs)} of {len(seeds)}"
            )


def learners(pid: PID, scale: float, wrap: Callable[[PID], Controller] = lambda pid: pid) -> dict:
    """The fixed PID, and both learning controllers started from its gains, with their defaults."""
    return {
        "fixed PID": lambda seed: wrap(pid),
        "BP-PID": lambda seed: wrap(BPPID(**asdict(pid), scale=scale, seed=seed)),
        "fuzzy neural": lambda seed: wrap(FuzzyNeural(**asdict(pid), scale=scale)),
    }


def main() -> None:
    best = DRIVE.best([(-3, 0), (-2, 2), (-6, -2)])
    print(f"DC drive, from the best gains: {best}")
    compare(DRIVE, learners(best, 1000))
    print("The same on 100 other seeds")
    compare(DRIVE, learners(best, 1000), range(200, 300))
    cautious = PID(0.02, 0.3, 0.0003, limits=DRIVE.limits)
    print(f"DC drive, from cautious gains: {cautious}")
    compare(DRIVE, learners(cautious, 1000))

    alone = PROCESS.best([(-1.5, 1.5), (-3, 0), (-2, 1.5)])
    print(f"Dead time without a predictor, from the best gains: {alone}")
    compare(PROCESS, learners(alone, 1))
    inner = PID(1, 0.1, limits=PROCESS.limits)  # cancels the lag, and keeps its time constant
    print(f"Dead time, Smith predictor around {inner}, beside that PID")
    smith = learners(inner, 1, lambda controller: SmithPredictor(controller, PROCESS.plant))
    compare(PROCESS, {"no predictor": lambda seed: alone} | smith)


if __name__ == "__main__":
    main()
