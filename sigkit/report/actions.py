"""What to do about each verdict."""

_ADVICE = {
    "healthy": "No fault shows. Keep this recording as a baseline, and measure again at the usual interval.",
    "inconclusive": "Neither a fault nor health can be shown. Deal with the reasons given, and measure again.",
    "outer_race": "Plan to replace the bearing. Check its lubrication and its fit in the housing, and measure more "
    "often until then.",
    "inner_race": "Plan to replace the bearing. Impacts from the inner race reach the sensor weakened, so the damage "
    "may be larger than it seems. Check its fit on the shaft.",
    "rolling_element": "Plan to replace the bearing soon: a damaged element marks both races. Look for dirt in the "
    "lubricant.",
    "cage": "Inspect the bearing at the first chance: a cage can break up with little further warning.",
    "unbalance": "Look for deposits, erosion or a lost part on the rotor, then balance it.",
    "misalignment": "Check the coupling and the feet, and align the shafts at running temperature.",
    "bent_shaft": "Measure the shaft's run-out, cold and warm. Balancing will not cure a bend.",
    "looseness": "Check the hold-down bolts, the base and the bearings' fits.",
    "gear_tooth": "Inspect that gear for a cracked, chipped or broken tooth, and the oil for debris.",
    "gear_wear": "Inspect the tooth flanks and the backlash, and have the oil analysed.",
}


def advice(verdict: str) -> str:
    """The next step for a verdict.

    Example:
        >>> advice("looseness")
        "Check the hold-down bolts, the base and the bearings' fits."
    """
    return _ADVICE.get(
        verdict, "Inspect the machine for the condition that the model was trained to know by this name."
    )
