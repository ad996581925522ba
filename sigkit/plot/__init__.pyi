from .diagnosis import diagnosis_figure as diagnosis_figure
