"""A trained model with its network or its physics taken away."""

from dataclasses import replace

import numpy as np

from paraaf_keras import Prediction, Predictor
from paraaf_keras.inference.estimate import Estimate, find_damages
from paraaf_keras.inference.findings import Finding
from paraaf_keras.inference.measurement import measure, pooled
from paraaf_keras.runtime.graph import Graph
from paraaf_keras.structures.places import centre


class PhysicsAlone(Predictor):
    """The network proposes nothing."""

    def __init__(self, path):
        super().__init__(path)
        self._graph.card = replace(self.card, names_elements=False)
        self._use(None)

    def _run(self, changes):
        return np.zeros((len(changes), len(Estimate._fields), len(self.card.element_names)))


class NetworkAlone:
    """`damaged` if the network gives any element a probability over a half. Nothing checks it."""

    def __init__(self, path):
        self._graph = Graph(path)
        self.card = self._graph.card

    def predict(self, modes):
        return self._answer(modes.case, measure(modes, self.card.healthy))

    def pool(self, cases):
        return self._answer("pooled", pooled([measure(case, self.card.healthy) for case in cases]))

    def _answer(self, case, measurement):
        estimate = Estimate(*self._graph.run_on_changes(measurement.change[None])[0].astype(float))
        if not estimate.probability.max() > 0.5:
            return Prediction(case, "no_damage_found", "")
        findings = (
            Finding(tuple(index + 1 for index in elements), *numbers, at=centre(self.card.geometry, elements))
            for elements, *numbers in find_damages(estimate, self.card.screen, self.card.max_loss)
        )
        return Prediction(case, "damaged", "", tuple(findings))


PARTS = {"both": Predictor, "network": NetworkAlone, "physics": PhysicsAlone}
