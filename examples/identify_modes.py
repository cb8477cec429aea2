"""Simulate ten minutes of a frame's ambient motion, break a sensor, and find the modes all the same."""

from paraaf_keras.reports.figures import save_figure
from paraaf_keras.reports.stabilisation import stabilisation_figure
from paraaf_keras.signals.identification import identify, singular_values, write_identifications
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.structures.loading import load_structure
from paraaf_keras.structures.solvers import solve_exact

frame = load_structure("frame7-mixed")
record = simulate_record(frame, duration=600, rate=200)
record.samples[:, record.channels.index("L3")] = 0  # a cable came loose

result = identify(record)
print(result.reason)
exact, _ = solve_exact(frame)
for truth, found, spread in zip(exact, result.modes.frequencies, result.frequency_sd, strict=False):
    print(f"{found:7.3f} ± {spread:.3f} Hz, and the model has {truth:.3f} Hz")

write_identifications("modes.csv", [result])  # for `paraaf predict`, or for its --baseline
save_figure(stabilisation_figure([(result, *singular_values(record, result))]), "stabilisation.png")
