"""The extended infomax objective, which every ICA solver minimises.

For whitened data `z` and an unmixing matrix `W` with rows of unit length, the sources `y = W z` have
unit variance, and their mutual information is, up to a constant,

    loss = -log |det W| + sum_i sign_i mean(G(y_i)),    G(y_i) = sqrt(y_i² + knee_i²).

`sign_i` is +1 for a peaky (super-Gaussian) source and -1 for a flat (sub-Gaussian) one. `G` has the
shape of the usual `log cosh`, but needs only a square root, which vectorises.
"""

import numpy as np

from ..core.compiled import kernel

# G is a parabola within the knee, in standard deviations, and |y| beyond. A wide knee makes the loss
# smooth. A narrow one learns more from the quiet stretches of a sparse source, where only the others sound.
_WIDE_KNEE, _NARROW_KNEE = 0.5, 0.05
_SPARSE = 0.15  # peakiness, about half that of Laplace's distribution
_MOST_ROTATIONS, _ALIKE = 20, 0.999  # the cosine between a row and its last value, at which it has settled
_TILE = 512  # samples; a tile's sources stay in the first-level cache
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(100)
_GAUSSIAN_CONTRAST = np.average(np.hypot(_NODES, _WIDE_KNEE), weights=_WEIGHTS)


@kernel
def _moments(z: np.ndarray, unmixing: np.ndarray, knees: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sums over the samples of `G(y)`, `G''(y)` and `G'(y) zᵀ`, in one pass."""
    count, sources = z.shape
    contrast, curvature = np.zeros(sources), np.zeros(sources)
    cross, part = np.zeros((sources, sources)), np.zeros((sources, sources), z.dtype)
    scratch, real = np.empty(sources * _TILE, z.dtype), z.dtype.type
    for start in range(0, count, _TILE):
        tile = z[start : start + _TILE]
        y = scratch[: tile.size].reshape(sources, len(tile))
        np.dot(unmixing, tile.T, y)
        for i in range(sources):
            row, floor, roots, cubes = y[i], real(knees[i] ** 2), real(0), real(0)
            for t in range(len(row)):
                root = np.sqrt(row[t] * row[t] + floor)
                inverse = real(1) / root
                row[t] *= inverse
                roots += root
                cubes += inverse * inverse * inverse
            contrast[i] += roots
            curvature[i] += floor * cubes
        np.dot(y, tile, part)
        for i in range(sources):
            for j in range(sources):
                cross[i, j] += part[i, j]
    return contrast, curvature, cross


def rotated(z: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """A `rotation` nearer to the sources, by Hyvärinen's fixed-point steps.

    They need no line search and few digits, so each costs a fraction of a step on the loss. They end once they
    are small, and promise nothing: the loss has the last word.
    """
    single, knees = z.astype(np.float32), np.full(len(rotation), _WIDE_KNEE)
    for _ in range(_MOST_ROTATIONS):
        _, curvature, cross = _moments(single, rotation.astype(np.float32), knees)
        left, _, right = np.linalg.svd(cross - curvature[:, None] * rotation)
        rotation, before = left @ right, rotation
        if np.abs(np.vecdot(rotation, before)).min() > _ALIKE:
            break
    return rotation


def least_loss(z: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """The loss of each of `rotations`, `(count, sources, sources)`, with the kinds of source that suit it best.

    Each term is counted from its value for Gaussian noise, which makes the two kinds comparable.
    """
    knees = np.full(z.shape[1], _WIDE_KNEE)
    return np.array([-np.abs(_moments(z, w, knees)[0] / len(z) - _GAUSSIAN_CONTRAST).sum() for w in rotations])


class Point:
    """The objective at one unmixing matrix, for whitened samples `z` of shape `(n, sources)`.

    Attributes:
        unmixing: The matrix, with its rows scaled to unit length.
        peakiness: `mean(G''(y) - y G'(y))` for each source; zero if it is Gaussian.
        signs: The kind of each source. It changes from the `signs` given only when the evidence
            exceeds sampling error, so that Gaussian noise does not switch for ever.
        gradient: The loss's derivative with respect to `E` in the step `W + E W`.
    """

    def __init__(
        self, z: np.ndarray, unmixing: np.ndarray, signs: np.ndarray | None = None, knees: np.ndarray | None = None
    ) -> None:
        self.z = z
        self.knees = np.full(len(unmixing), _WIDE_KNEE) if knees is None else knees
        self.unmixing = np.ascontiguousarray(unmixing / np.linalg.norm(unmixing, axis=1, keepdims=True))
        self._contrast, curvature, cross = (total / len(z) for total in _moments(z, self.unmixing, self.knees))
        self._log_volume = np.linalg.slogdet(self.unmixing)[1]
        scores = cross @ self.unmixing.T
        self.peakiness = curvature - scores.diagonal()
        self.signs = np.where(self.peakiness < 0, -1.0, 1.0)
        if signs is not None:
            self.signs = np.where(np.abs(self.peakiness) * np.sqrt(len(z)) > 1, self.signs, signs)
        scores *= self.signs[:, None]
        self.covariance = self.unmixing @ self.unmixing.T
        # The second term comes from rescaling each row to unit length after the step.
        self.gradient = scores + (1 - scores.diagonal())[:, None] * self.covariance - np.eye(len(scores))

    def loss(self, signs: np.ndarray) -> float:
        """The objective for sources of the kinds `signs`; only losses for equal signs can be compared."""
        return float(signs @ self._contrast - self._log_volume)

    def least_loss(self) -> float:
        """With wide knees, the objective for the kinds that suit best, comparable whatever the signs."""
        return float(-np.abs(self._contrast - _GAUSSIAN_CONTRAST).sum() - self._log_volume)

    def improves_on(self, other: "Point") -> bool:
        return self.loss(other.signs) < other.loss(other.signs)

    def moved(self, step: np.ndarray) -> "Point":
        """The objective at `W + step W`."""
        return Point(self.z, self.unmixing + step @ self.unmixing, self.signs, self.knees)

    def sharpened(self, z: np.ndarray) -> "Point":
        """This matrix on the samples `z`, with a narrow knee for the sources that have proved sparse."""
        return Point(z, self.unmixing, self.signs, np.where(self.peakiness > _SPARSE, _NARROW_KNEE, _WIDE_KNEE))
