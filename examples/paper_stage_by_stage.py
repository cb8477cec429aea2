"""The paper's Para-AF from a Keras script: your own arrays, each stage by hand, and your own callbacks."""

import keras

import paraaf_keras as paraaf

simulated = paraaf.simulate(paraaf.load_structure("frame7-mixed"), 12_400, "paper", "grouped", healthy=0.1)

# Any arrays of (samples, modes), (samples, modes, sensors) and (samples, elements) will do, if some are healthy.
data = paraaf.Dataset(simulated.frequencies, simulated.mode_shapes, simulated.stiffness_loss)
training, validation, test = data.split()

model = paraaf.build_model(training.healthy_modes(), elements=70, preset="para-af-0", seed=0)
model.summary()

paraaf.fit_scaling(model, training)
paraaf.pretrain_encoders(model, training, validation)
paraaf.pretrain_stack(model, training, validation)
callbacks = [keras.callbacks.ReduceLROnPlateau(patience=5), keras.callbacks.CSVLogger("fine-tuning.csv")]
paraaf.fine_tune(model, training, validation, epochs=20, callbacks=callbacks)
paraaf.calibrate(model, training, held_out=validation)

model.save("para-af.keras")
paraaf.export_onnx(keras.saving.load_model("para-af.keras"), "para-af.onnx")
print(f"R on test cases: {paraaf.evaluate('para-af.onnx', test).r:.3f}")
