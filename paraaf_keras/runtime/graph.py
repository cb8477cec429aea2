"""The network of a model file, on arrays."""

from itertools import accumulate, pairwise
from pathlib import Path

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.inference.estimate import Estimate
from paraaf_keras.modal.change import apply_change, graph_inputs, modal_change
from paraaf_keras.runtime.card import FORMAT_VERSION, KIND, ModelCard
from paraaf_keras.runtime.session import open_onnx

BATCH = 1024  # cases a call: more gain no speed and cost memory


class Graph:
    """An opened model file."""

    def __init__(self, path: str | Path) -> None:
        file = open_onnx(path, KIND, FORMAT_VERSION)
        self.digest, self._session, self._takes_changes = file.digest, file.session, file.takes_changes
        try:
            self.card = ModelCard.from_metadata(file.metadata)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its metadata is damaged; export it again") from error
        widths = {put.name: put.shape[1] for put in self._session.get_inputs()}
        edges = pairwise(accumulate(widths.values(), initial=0))
        self._columns = [(name, slice(*edge)) for name, edge in zip(widths, edges, strict=True)]

    def run(self, frequencies: Floats, shapes: Floats) -> Floats:
        """The fields of `Estimate` as (cases, fields, elements), for modes in the model's order."""
        return self.run_on_changes(modal_change(frequencies, shapes, self.card.reference))

    def run_on_changes(self, changes: Floats) -> Floats:
        """The same for changes (cases, entries) from the model's reference."""
        if self._takes_changes:
            inputs = {name: changes[:, columns] for name, columns in self._columns}
        else:
            inputs = graph_inputs(*apply_change(changes, self.card.reference))
        (fields,) = self._session.run(["estimate"], inputs)  # one output is quicker than five
        return fields.reshape(len(fields), len(Estimate._fields), -1)
