"""Train the default network for a two-span bridge, then ask its ONNX file about a weak element."""

from pathlib import Path

import paraaf_keras as paraaf

out = Path("bridge")
bridge = paraaf.load_structure(paraaf.write_template("beam", out / "bridge.toml"))
training = paraaf.train(bridge, out, effort=0.3)
print(f"R on test cases: {training.assessment.scores.r:.3f}")

predictor = paraaf.Predictor(out / "model.onnx")
prediction = predictor.predict(paraaf.compute_modes(bridge, loss={5: 0.3}))
print(f"{prediction.verdict}: {prediction.reason}")
paraaf.plot_predictions([prediction], predictor.card, out / "damage.png")
