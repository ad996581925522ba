"""Classify and predict from tables with default settings, each row judged by a network that never saw it."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes, load_wine
from sklearn.metrics import ConfusionMatrixDisplay, r2_score
from sklearn.model_selection import cross_val_predict

from sigkit.networks import BPClassifier, BPRegressor, Ensemble

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")

x, cultivar = load_wine(return_X_y=True)  # columns from tenths to thousands, left as they are
found = cross_val_predict(BPClassifier(random_state=0), x, cultivar)
print(f"Wine: accuracy {(found == cultivar).mean():.3f}")
ConfusionMatrixDisplay.from_predictions(cultivar, found, ax=left, colorbar=False, cmap="Blues")
left.set_title("Cultivar from a wine's chemistry")

x, progress = load_diabetes(return_X_y=True, scaled=False)
found = cross_val_predict(Ensemble(BPRegressor(32), n_estimators=3, random_state=0), x, progress)
print(f"Diabetes: R² {r2_score(progress, found):.3f}")
right.plot(found, progress, ".", alpha=0.5)
right.axline((150, 150), slope=1, color="black", linewidth=0.8)
right.set(title="Progress of diabetes after a year", xlabel="predicted", ylabel="measured")
figure.savefig("table_prediction.png")
