"""The baseline for a default sparse solve: SciPy's splu, with its factorisation.

Give a file with the arrays ptr, col, values and b, and a benchmark's name. It prints
"name scipy seconds": the median of three solves.
"""

import statistics
import sys
import time

import numpy
import scipy.sparse
import scipy.sparse.linalg

path, name = sys.argv[1:]
system = numpy.load(path)
matrix = scipy.sparse.csr_matrix((system["values"].ravel(), system["col"], system["ptr"])).tocsc()
b = system["b"]

passes = []
for _ in range(3):
    start = time.perf_counter()
    x = scipy.sparse.linalg.splu(matrix).solve(b)
    passes.append(time.perf_counter() - start)
assert numpy.linalg.norm(matrix @ x - b) < 1e-8 * numpy.linalg.norm(b)
print(name, "scipy", statistics.median(passes))
