from sigkit.filters import BandPass, Envelope

RECIPES = [
    BandPass(500, 2000),
    Envelope(),
    Envelope(1000, 3000),
    BandPass(500, 2000, order=1) | Envelope(low=400),
]
