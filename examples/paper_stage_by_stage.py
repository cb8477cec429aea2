"""The paper's Para-AF from a Keras script: your own arrays, each stage by hand, and your own callbacks."""

import paraaf_keras as paraaf  # before Keras, for a quiet start

# isort: split
import keras

frame = paraaf.load_structure("frame7-mixed")
simulated = paraaf.simulate(frame, 12_400, noise="paper", scenarios="grouped")

# Any arrays of (samples, modes), (samples, modes, sensors) and (samples, elements) will do.
data = paraaf.Dataset(simulated.frequencies, simulated.mode_shapes, simulated.stiffness_loss, frame.sensors)
training, validation, test = data.split()

keras.utils.set_random_seed(0)
model = paraaf.build_model(paraaf.compute_modes(frame), len(frame.element_names), preset="para-af-0")
model.summary()

paraaf.fit_scaling(model, training)
paraaf.pretrain_encoders(model, training, validation)
paraaf.pretrain_stack(model, training, validation)
paraaf.fine_tune(model, training, validation, epochs=100, callbacks=[keras.callbacks.CSVLogger("fine-tuning.csv")])
paraaf.calibrate(model, paraaf.Twin.of(frame, noise="paper"))

model.save("para-af.keras")
paraaf.export_onnx(keras.saving.load_model("para-af.keras"), "para-af.onnx")
print(f"R on test cases: {paraaf.evaluate('para-af.onnx', test).r:.3f}")
