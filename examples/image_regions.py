"""Cut a simulated landscape into regions, describe each by colour and texture, and label them with a BP network."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve

from sigkit.networks import BPClassifier

try:
    from skimage import filters, graph, segmentation
except ImportError:
    raise SystemExit("This example needs scikit-image: pip install scikit-image") from None

KINDS = ["water", "meadow", "crops", "rock"]
COLOURS = np.array([[0.2, 0.4, 0.7], [0.3, 0.6, 0.25], [0.45, 0.6, 0.2], [0.55, 0.5, 0.45]])
GABORS = [filters.gabor_kernel(frequency, angle) for frequency in (0.15, 0.3) for angle in (0, np.pi / 2)]
SIZE = 80
rng = np.random.default_rng(0)


def landscape():
    truth = gaussian_filter(rng.normal(size=(4, SIZE, SIZE)), (0, 12, 12), mode="wrap").argmax(axis=0)
    rows, columns = np.indices(truth.shape)
    texture = np.choose(truth, [0.04 * np.sin(rows), 0, 0.08 * np.sin(2 * columns), rng.normal(0, 0.06, truth.shape)])
    tint = rng.normal(0, 0.05, (4, 3))  # no two scenes have the same colours
    return np.clip((COLOURS + tint)[truth] + texture[..., None], 0, 1), truth


def describe(image, truth):
    """The regions, and for each its colour moments and Gabor responses, and its commonest kind."""
    patches = segmentation.slic(image, n_segments=30, compactness=20, sigma=1)
    likeness = graph.rag_mean_color(255 * image, patches, mode="similarity")
    regions = np.unique(graph.cut_normalized(patches, likeness, thresh=0.05, rng=0), return_inverse=True)[1].reshape(
        SIZE, SIZE
    )
    grey = image.mean(axis=2) - image.mean()
    responses = np.stack([np.abs(fftconvolve(grey, gabor, "same")) for gabor in GABORS], axis=-1)
    features, kinds = [], []
    for inside in regions == np.arange(regions.max() + 1)[:, None, None]:
        mean = image[inside].mean(axis=0)
        skew = np.cbrt(np.mean((image[inside] - mean) ** 3, axis=0))
        features.append([*mean, *image[inside].std(axis=0), *skew, *responses[inside].mean(axis=0)])
        kinds.append(np.bincount(truth[inside]).argmax())
    return regions, features, kinds


_, features, kinds = zip(*(describe(*landscape()) for _ in range(10)), strict=True)
model = BPClassifier(32, random_state=0).fit(np.vstack(features), np.concatenate(kinds))

image, truth = landscape()
regions, features, _ = describe(image, truth)
found = model.predict(features)[regions]
print(f"{(found == truth).mean():.0%} of a new scene's pixels are labelled correctly")

figure, axes = plt.subplots(1, 3, figsize=(11, 3.8), layout="constrained")
axes[0].imshow(segmentation.mark_boundaries(image, regions))
for ax, labels in zip(axes[1:], (found, truth), strict=True):
    shown = ax.imshow(labels, cmap=plt.get_cmap("viridis", 4), vmin=-0.5, vmax=3.5)
for ax, title in zip(axes, ("Normalised cuts", "Labelled by the network", "Truth"), strict=True):
    ax.set(title=title, xticks=[], yticks=[])
figure.colorbar(shown, ax=axes[2]).set_ticks(range(4), labels=KINDS)
figure.savefig("image_regions.png")
