"""Take over a footbridge that is modelled in OpenSeesPy, train for it, and find a weak element."""

import openseespy.opensees as ops

import paraaf_keras as paraaf

# Any linear model will do. This one has two spans of 12 m, and a bearing that gives a little.
ops.model("basic", "-ndm", 2, "-ndf", 3)
ops.geomTransf("Linear", 1)
for node in range(13):
    ops.node(node, 2.0 * node, 0.0)
for tag in range(1, 13):
    ops.element("elasticBeamColumn", tag, tag - 1, tag, 0.9, 34e9, 0.02, 1, "-mass", 2400.0, "-cMass")
ops.fix(0, 1, 1, 0)
ops.fix(12, 0, 1, 0)
ops.node(100, 12.0, 0.0)
ops.fix(100, 1, 1, 1)
ops.uniaxialMaterial("Elastic", 1, 4e8)
ops.element("zeroLength", 100, 100, 6, "-mat", 1, "-dir", 2)

bridge = paraaf.from_opensees(ops, sensors={f"A{node}": (node, 2) for node in (1, 3, 5, 7, 9, 11)}, modes=4)
bridge.save("footbridge/bridge.toml")  # from here on, every command takes this file, and OpenSees is not needed

paraaf.train(bridge, "footbridge", effort=0.3)
prediction = paraaf.Predictor("footbridge/model.onnx").predict(paraaf.compute_modes(bridge, loss={9: 0.3}))
print(f"{prediction.verdict}: {prediction.reason}")
