"""sparse_solvers.py ITERATIONS: SciPy's CG and BiCGSTAB on Poisson's equation in a cube."""

import inspect
import sys

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

SIDE = 80
RESTART = 100  # well before either converges, so that every iteration is the same work

line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(SIDE, SIDE))
matrix = sparse.kronsum(sparse.kronsum(line, line), line, format="csr")
right = np.random.default_rng(1).random(SIDE**3)
tolerance = "rtol" if "rtol" in inspect.signature(linalg.cg).parameters else "tol"
for left in range(int(sys.argv[1]), 0, -RESTART):
    for solve in (linalg.cg, linalg.bicgstab):
        solution, _ = solve(matrix, right, maxiter=min(left, RESTART), atol=0, **{tolerance: 1e-30})
print(np.linalg.norm(matrix @ solution - right))
