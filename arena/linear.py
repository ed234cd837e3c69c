"""Solve the linear system of a Newton step."""

import numpy as np

from rl_core.typing import FloatArray

#: From this size OpenBLAS factorises in threads, which wait for each other on a busy machine.
MANY_UNKNOWNS = 100
MOST_ITERATIONS = 40
RESIDUAL = 1e-13


def solve(matrices: FloatArray, targets: FloatArray) -> FloatArray:
    """One solution for each positive definite matrix. Raises `LinAlgError` for a singular one."""
    if len(targets) == 1 and targets.shape[1] >= MANY_UNKNOWNS:
        found = conjugate_gradients(matrices[0], targets[0])
        if found is not None:
            return found[None]
    return np.linalg.solve(matrices, targets[..., None])[..., 0].astype(float)


@np.errstate(all="ignore")
def conjugate_gradients(matrix: FloatArray, target: FloatArray) -> FloatArray | None:
    """Scaled by the diagonal (Hestenes and Stiefel, 1952). None if it does not settle soon.

    It settles in a dozen products where most models have met. SciPy's is slow to import.
    """
    diagonal, solution, residual = matrix.diagonal(), np.zeros(len(target)), target
    direction = residual / diagonal
    left = first = residual @ direction
    for _ in range(MOST_ITERATIONS):
        if not np.isfinite(left):
            break
        if left <= RESIDUAL**2 * first:
            return solution
        image = np.einsum("ij,j->i", matrix, direction)  # No BLAS, so no threads.
        length = left / (direction @ image)
        solution += length * direction
        residual = residual - length * image
        scaled = residual / diagonal
        before, left = left, residual @ scaled
        direction = scaled + left / before * direction
    return None
