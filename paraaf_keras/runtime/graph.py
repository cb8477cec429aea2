"""The network of a model file, on arrays."""

from pathlib import Path

from paraaf_keras.arrays import Floats
from paraaf_keras.errors import InputError
from paraaf_keras.inference.estimate import Estimate
from paraaf_keras.modal.change import graph_inputs
from paraaf_keras.runtime.card import FORMAT_VERSION, KIND, Card
from paraaf_keras.runtime.session import open_onnx

BATCH = 1024  # cases a call: more gain no speed and cost memory


class Graph:
    """An opened model file."""

    def __init__(self, path: str | Path) -> None:
        file = open_onnx(path, KIND, FORMAT_VERSION)
        self.digest, self._session = file.digest, file.session
        try:
            self.card = Card.from_metadata(file.metadata)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: its metadata is damaged; export it again") from error

    def run(self, frequencies: Floats, shapes: Floats) -> Floats:
        """The fields of `Estimate` as (cases, fields, elements), for modes in the model's order."""
        (fields,) = self._session.run(
            ["estimate"], graph_inputs(frequencies, shapes)
        )  # one output is quicker than five
        return fields.reshape(len(fields), len(Estimate._fields), -1)
