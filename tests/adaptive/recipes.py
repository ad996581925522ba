from sigkit.adaptive import LMS, NLMS, RLS, LineEnhancer

RECIPES = [
    LMS(taps=9, mu=0.01),
    NLMS(taps=32),
    NLMS(taps=5, regularization=0.1),
    RLS(taps=7, forgetting=0.99),
    NLMS(taps=8).on(x=(0, 2), d=1),
    RLS(taps=4).on(x=1, d=0, keep="output"),
    LineEnhancer(taps=32),
    LineEnhancer(delay=1, rule=RLS(taps=6), keep="tones"),
]
