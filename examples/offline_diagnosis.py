"""Diagnose a recording whose speed is known only from the nameplate, and draw the evidence.

Run it as it is for a simulated pump, or as `python offline_diagnosis.py FILE RPM BEARING`.
"""

import sys

import sigkit
from sigkit.simulate import BearingFault, Knocks, Machine, Mains, ShaftHarmonics

if len(sys.argv) == 4:
    recording, rpm, bearing = sigkit.read(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
else:
    pump = Machine(1462, sources=(ShaftHarmonics(), Mains(), Knocks(level=0.5), BearingFault("inner_race", level=1.5)))
    recording = sigkit.Recording(0.05 * pump.record(seconds=4, fs=12_000), 12_000, channels="drive end", units="g")
    rpm, bearing = 1500, "6205"

result = sigkit.diagnose(recording, rpm=rpm, bearing=bearing, machine_class="medium-rigid")
print(sigkit.report.diagnosis_text("pump", result))
print(sigkit.report.advice(result.verdict))
sigkit.plot.diagnosis_figure(result).savefig("offline_diagnosis.png")
