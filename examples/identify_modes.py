"""Simulate ten minutes of a frame's ambient motion, break a sensor, and find the modes all the same."""

from paraaf_keras import (
    compute_modes,
    identify,
    load_structure,
    save_figure,
    simulate_record,
    singular_values,
    stabilisation_figure,
    write_identifications,
)

frame = load_structure("frame7-mixed")
record = simulate_record(frame, duration=600, rate=200)
record.samples[:, record.channels.index("L3")] = 0  # a cable came loose

result = identify(record)
print(result.reason)
exact = compute_modes(frame).frequencies
for truth, found, spread in zip(exact, result.modes.frequencies, result.frequency_sd, strict=False):
    print(f"{found:7.3f} ± {spread:.3f} Hz, and the model has {truth:.3f} Hz")

write_identifications("modes.csv", [result])  # for `paraaf predict`, or for its --baseline
save_figure(stabilisation_figure([(result, *singular_values(record, result))]), "stabilisation.png")
