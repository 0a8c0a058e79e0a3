"""The baseline for the sparse solver on the CPU: PETSc's BiCGSTAB with ILU(0) on a BAIJ matrix.

Give a folder as for sparse.cu, and a benchmark's name. It prints "name petsc seconds" for one
iteration of a solve to 1e-6: the median of five solves, after one that factorises.
"""

import statistics
import sys
import time

import numpy
from petsc4py import PETSc

folder, name = sys.argv[1:]
ptr, col, values, b = (numpy.load(f"{folder}/{part}.npy") for part in ("ptr", "col", "values", "b"))

matrix = PETSc.Mat().createBAIJ(b.size, 3, nnz=numpy.diff(ptr), comm=PETSc.COMM_SELF)
for row, (first, end) in enumerate(zip(ptr, ptr[1:])):
    matrix.setValuesBlocked([row], col[first:end], values[first:end].transpose(1, 0, 2).copy())
matrix.assemble()
x, right = matrix.createVecs()
right.setArray(b)

solver = PETSc.KSP().create(PETSc.COMM_SELF)
solver.setOperators(matrix)
solver.setType("bcgs")
solver.getPC().setType("ilu")
solver.setPCSide(PETSc.PC.Side.RIGHT)
solver.setTolerances(rtol=1e-6, max_it=2000)

passes = []
for _ in range(6):
    start = time.perf_counter()
    solver.solve(right, x)
    passes.append((time.perf_counter() - start) / solver.getIterationNumber())
assert (matrix * x - right).norm() < 1.1e-6 * right.norm()
print(name, "petsc", statistics.median(passes[1:]))
