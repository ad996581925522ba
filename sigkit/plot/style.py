"""The look that all figures share."""

from matplotlib.axes import Axes

INK, MARK, FAINT = "#1f4e79", "#c0392b", "#7f8c8d"


def label(axes: Axes, title: str, across: str, up: str) -> None:
    """Title `axes` and name its two axes."""
    # Names and units are the user's text, so a dollar sign must not start a formula.
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    axes.set_xlabel(across, fontsize=9)
    axes.set_ylabel(up, fontsize=9, parse_math=False)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)
