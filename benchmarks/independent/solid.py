"""A rectangular plate in plane stress, on a grid of equal four-node elements."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def element_matrices(length, height, poisson):
    """Stiffness for a unit modulus and mass for a unit density, both for a unit thickness.

    Wilson's two incompatible modes, condensed out, let the element bend without locking in shear.
    """
    law = np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]]) / (1 - poisson**2)
    stiffness, mass, weight = np.zeros((12, 12)), np.zeros((4, 4)), length * height / 4
    for xi, eta in CORNERS / np.sqrt(3):
        along, across = 1 + CORNERS[:, 0] * xi, 1 + CORNERS[:, 1] * eta
        strain = np.zeros((3, 12))
        strain[0, 0::2] = strain[2, 1::2] = np.r_[CORNERS[:, 0] * across / 4, -2 * xi, 0] * 2 / length
        strain[1, 1::2] = strain[2, 0::2] = np.r_[CORNERS[:, 1] * along / 4, 0, -2 * eta] * 2 / height
        stiffness += weight * strain.T @ law @ strain
        mass += weight * np.outer(along * across, along * across) / 16
    inner = stiffness[:8, 8:] @ np.linalg.solve(stiffness[8:, 8:], stiffness[8:, :8])
    return stiffness[:8, :8] - inner, np.kron(mass, np.eye(2))


class Plate:
    """`dofs[column, row, axis]` numbers the degrees of freedom, with row 0 at the bottom."""

    def __init__(self, length, depth, thickness, columns, rows, poisson):
        self.dofs = np.arange((columns + 1) * (rows + 1) * 2).reshape(columns + 1, rows + 1, 2)
        grid = self.dofs
        corners = np.concatenate([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1).reshape(-1, 8)
        self._bands = int(np.ptp(corners[0])) + 1
        row, column = np.broadcast_arrays(corners[:, :, None], corners[:, None, :])
        element, lower = np.indices(row.shape)[0], row >= column
        places = ((row - column) * grid.size + column)[lower], element[lower]
        self._stiffness, self._mass = (
            sparse.csr_array((thickness * matrix[None].repeat(len(corners), 0)[lower], places), self._shape(corners))
            for matrix in element_matrices(length / columns, depth / rows, poisson)
        )

    def _shape(self, corners):
        return self._bands * self.dofs.size, len(corners)

    def modes(self, modulus, density, springs, masses, count):
        """Frequencies, and shapes (modes, dofs) of unit modal mass.

        `modulus` and `density` are (columns, rows). `springs` and `masses` have an entry a degree of freedom.
        """
        size = self.dofs.size
        stiffness = (self._stiffness @ modulus.ravel()).reshape(-1, size)
        mass = (self._mass @ density.ravel()).reshape(-1, size)
        stiffness[0] += springs
        mass[0] += masses
        lower = sparse.dia_array((mass, -np.arange(self._bands)), (size, size)).tocsr()
        full_mass = lower + lower.T - sparse.diags_array(mass[0])
        factor = linalg.cholesky_banded(stiffness, lower=True), True
        inverse = LinearOperator((size, size), lambda load: linalg.cho_solve_banded(factor, load, check_finite=False))
        # In shift-invert mode only the shape of the first operator is used.
        values, vectors = eigsh(inverse, count, full_mass, sigma=0, OPinv=inverse, v0=np.sin(np.arange(size)), tol=1e-9)
        order = values.argsort()
        return np.sqrt(values[order]) / (2 * np.pi), vectors.T[order]
