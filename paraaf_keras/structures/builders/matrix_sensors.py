"""Sensors on a structure that is given as matrices."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from paraaf_keras.errors import InputError
from paraaf_keras.structures.builders.directions import DIRECTIONS, check_dimensions
from paraaf_keras.structures.builders.matrices_file import MatricesFile, MatrixSensor
from paraaf_keras.structures.builders.matrix_rows import Rows
from paraaf_keras.structures.builders.nodes import Nodes
from paraaf_keras.structures.builders.schema import MAX_SENSORS, written
from paraaf_keras.structures.geometry import Point
from paraaf_keras.structures.model import Placement

SAME_POINT = 1e-4  # of the model's size


@dataclass(frozen=True, eq=False)
class SensorPlaces:
    file: MatricesFile
    rows: Rows
    nodes: Nodes | None
    index: dict[int, int]  # of each node, by its label

    @cached_property
    def sensor_rows(self) -> sparse.csr_array:
        size, given = len(self.rows.keys), self.file.sensor_rows
        if given is None:
            return sparse.csr_array((0, size))
        if given.labelled:
            raise InputError("sensor_rows cannot name nodes: give each sensor a `node` and a `direction` instead")
        shape = given.shape or (given.rows.max() + 1, max(size, given.columns.max() + 1))
        if shape[1] != size:
            raise InputError(f"sensor_rows has {shape[1]} columns: it needs a row a sensor, and {size} columns")
        return given.matrix(shape)

    def sensors(self) -> tuple[Placement, ...]:
        count = self.sensor_rows.shape[0]
        if not self.file.sensors and count > MAX_SENSORS:
            raise InputError(f"sensor_rows has more than {MAX_SENSORS:,} rows: list those in use under `sensors`")
        listed = self.file.sensors or [MatrixSensor(name=str(row), row=row) for row in range(1, count + 1)]
        return tuple(self.placed(one, f"sensors[{number}] ({one.name})") for number, one in enumerate(listed, 1))

    def candidates(self) -> tuple[Placement, ...]:
        """The `candidate_dofs`, or else each translation of each node that has coordinates."""
        if self.file.candidate_dofs or self.file.nodes is None or self.nodes is None:
            dofs = dict.fromkeys(self.file.candidate_dofs)
            return tuple(self.placed(MatrixSensor(name=f"dof{dof}", dof=dof), "candidate_dofs") for dof in dofs)
        return tuple(
            self.at_node(f"N{label}{DIRECTIONS[axis]}", label, DIRECTIONS[axis], self.nodes)
            for label, node in self.index.items()
            for axis in range(self.nodes.dimensions)
            if self.nodes.weights(node, axis)
        )

    def placed(self, sensor: MatrixSensor, place: str) -> Placement:
        if sensor.row is not None:
            if sensor.row > self.sensor_rows.shape[0] or not (row := self.sensor_rows[[sensor.row - 1]]).nnz:
                raise InputError(f"{place}: row {sensor.row} of `sensor_rows` is missing or all zeros")
            return self.on_rows(
                sensor.name, dict(zip(row.indices, row.data.tolist(), strict=True)), f"row = {sensor.row}"
            )
        if sensor.node is None and sensor.dof is not None:
            if sensor.dof > len(self.rows.keys):
                raise InputError(f"{place}: degrees of freedom count from 1 to {len(self.rows.keys)}, got {sensor.dof}")
            return self.on_rows(sensor.name, {sensor.dof - 1: 1.0}, f"dof = {sensor.dof}")
        if self.nodes is None or self.rows.labels is None or (sensor.at and self.file.nodes is None):
            raise InputError(f"{place}: to place a sensor by `node` or `at`, give the tables `nodes` and `dofs`")
        label = self.label_at(sensor.at, place, self.nodes) if sensor.at else sensor.node
        if label not in self.index:
            raise InputError(f"{place}: the model has no node {label}")
        if sensor.direction is not None:
            return self.at_node(sensor.name, label, sensor.direction, self.nodes)
        rows = np.flatnonzero((self.rows.labels == (label, sensor.dof)).all(axis=1)).tolist()
        return self.on_rows(sensor.name, dict.fromkeys(rows, 1.0), f"node = {label}, dof = {sensor.dof}")

    def at_node(self, name: str, label: int, direction: str | Point, nodes: Nodes) -> Placement:
        placement = nodes.placement(name, self.index[label], direction)
        return replace(placement, toml=f"node = {label}, {placement.toml[placement.toml.index('direction') :]}")

    def label_at(self, point: Point, place: str, nodes: Nodes) -> int:
        check_dimensions(nodes.dimensions, place, point)
        distances = np.linalg.norm(nodes.points - point, axis=1)
        near = np.flatnonzero(distances <= SAME_POINT * np.ptp(nodes.points, axis=0).max())
        if len(near) != 1:
            nearest = written(nodes.point(int(distances.argmin())))
            fault = "several nodes are there: name one by `node`" if len(near) else f"the nearest node is {nearest}"
            raise InputError(f"{place} cannot be at {written(point)}: {fault}")
        return list(self.index)[near[0]]

    def on_rows(self, name: str, rows: dict[int, float], toml: str) -> Placement:
        """It is drawn at the node that it reads most."""
        weights = {int(self.rows.dofs[row]): weight for row, weight in rows.items() if self.rows.dofs[row] >= 0}
        if self.nodes is None or not weights:
            return Placement(name, weights, toml)
        moved = self.nodes.motion[:, [max(weights, key=lambda dof: abs(weights[dof]))]].nonzero()[0]
        node, axis = divmod(int(moved[0]) if len(moved) else 0, 6)
        return Placement(name, weights, toml, self.nodes.point(node), DIRECTIONS[axis])
