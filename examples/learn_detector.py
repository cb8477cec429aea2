"""Learn a detector from healthy records alone, then judge a healthy, a damaged and a miswired record."""

from itertools import count

import numpy as np

from paraaf_keras import Detector, learn, load_structure, simulate_record

frame, weather, seeds = load_structure("frame7"), np.random.default_rng(0), count()


def record(**options):
    """Stands in for `read_record(path)`: five minutes at some temperature and some level of excitation."""
    temperature, excitation = weather.uniform(-10, 35), 10 ** weather.uniform(-0.5, 0.5)
    return simulate_record(
        frame, temperature=temperature, excitation=excitation, duration=300, rate=100, seed=next(seeds), **options
    )


learning = learn((record() for _ in range(30)), "detector.onnx")
print("following", np.round(learning.frequencies, 2), "Hz")

miswired = record(name="L3 mounted backwards")
miswired.samples[:, 2] *= -1
detector = Detector("detector.onnx")
for each in (record(name="healthy"), record(name="element 7 lost 15%", loss={7: 0.15}), miswired):
    result = detector.detect(each)
    print(f"{result.record}: {result.verdict} ({result.score:.2f} of {result.threshold:.2f}): {result.reason}")
