"""The baselines for the sparse solver on the CPU, by PETSc and hypre.

Give a folder as for sparse.cu, and a benchmark's name. It prints "name rival seconds". All solves
stop on the plain residual, and all that is timed runs in C.
"""

import statistics
import sys
import time

import numpy
from petsc4py import PETSc

folder, name = sys.argv[1:]
ptr, col, values, b = (numpy.load(f"{folder}/{part}.npy") for part in ("ptr", "col", "values", "b"))
SELF, CELLS, BLOCK = PETSc.COMM_SELF, ptr.size - 1, values.shape[1]
PRESSURE = 1  # its place in a block of Flow's


def aij(shape, starts, columns, entries):
    indices = (numpy.asarray(part, PETSc.IntType) for part in (starts, columns))
    return PETSc.Mat().createAIJ(shape, csr=(*indices, entries.ravel()), comm=SELF)


def baij():
    made = PETSc.Mat().createBAIJ(b.size, BLOCK, nnz=numpy.diff(ptr), comm=SELF)
    for row, (first, end) in enumerate(zip(ptr, ptr[1:])):
        made.setValuesBlocked([row], col[first:end], values[first:end].transpose(1, 0, 2).copy())
    made.assemble()
    return made


matrix = baij() if BLOCK > 1 else aij(b.size, ptr, col, values)
x, right = matrix.createVecs()
right.setArray(b)


def krylov(method, preconditioner, tolerance):
    solver = PETSc.KSP().create(SELF)
    solver.setOperators(matrix)
    solver.setType(method)
    solver.getPC().setType(preconditioner)
    solver.setPCSide(PETSc.PC.Side.LEFT if method == "cg" else PETSc.PC.Side.RIGHT)
    solver.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=tolerance, max_it=2000)
    return solver


def cpr():
    """BiCGSTAB with quasi-IMPES CPR. A cascade of two levels is one BoomerAMG cycle for the pressure,
    and then block ILU0 on the residual. The weights and the pressure's matrix are not timed."""
    rows = numpy.repeat(numpy.arange(CELLS), numpy.diff(ptr))
    weights = numpy.linalg.inv(values[rows == col])[:, PRESSURE]
    weights /= abs(weights).max(axis=1, keepdims=True)
    unknowns = numpy.arange(b.size + 1)
    solver = krylov("bcgs", "mg", 1e-6)
    stages = solver.getPC()
    stages.setMGLevels(2)
    stages.setMGType(PETSc.PC.MGType.KASKADE)
    stages.setMGRestriction(1, aij((CELLS, b.size), unknowns[::BLOCK], unknowns[:-1], weights))
    starts = (unknowns + BLOCK - 1 - PRESSURE) // BLOCK
    stages.setMGInterpolation(1, aij((b.size, CELLS), starts, unknowns[:CELLS], numpy.ones(CELLS)))
    pressure, whole = stages.getMGCoarseSolve(), stages.getMGSmoother(1)
    pressure.setOperators(aij(CELLS, ptr, col, (weights[rows] * values[:, :, PRESSURE]).sum(axis=1)))
    pressure.getPC().setType("hypre")
    whole.setType("richardson")
    whole.setTolerances(max_it=1)
    whole.getPC().setType("ilu")
    return solver


def timed_solve(solver):
    """A solver that is new is set up too."""
    start = time.perf_counter()
    solver.solve(right, x)
    seconds = time.perf_counter() - start
    assert (matrix * x - right).norm() < 1.1 * solver.getTolerances()[0] * right.norm()
    return seconds, solver.getIterationNumber()


if name == "sparse.iteration_cpu":
    kept = krylov("bcgs", "ilu", 1e-6)
    passes = [timed_solve(kept) for _ in range(6)][1:]
    print(name, "petsc", statistics.median(seconds / iterations for seconds, iterations in passes))
else:
    passes = [timed_solve(cpr() if BLOCK > 1 else krylov("cg", "hypre", 1e-8)) for _ in range(3)]
    print(name, f"hypre({passes[0][1]}_iterations)", statistics.median(seconds for seconds, _ in passes))
