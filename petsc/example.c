/* An ordinary PETSc program, which knows nothing of Rille. It takes implicit steps of the heat
 * equation on a cube that is held at zero outside, each step ten times as long as the last:
 *
 *     (1 / dt - laplacian) u_new = u / dt
 *
 * It starts from the slowest mode, which each step divides by 1 + lambda dt. */
#include <petscdmda.h>
#include <petscksp.h>

#define FOR_OWN_CELLS(part)                                                                        \
    for (PetscInt k = (part).zs; k < (part).zs + (part).zm; k++)                                   \
        for (PetscInt j = (part).ys; j < (part).ys + (part).ym; j++)                               \
            for (PetscInt i = (part).xs; i < (part).xs + (part).xm; i++)

/* Seven points. PETSc leaves out the neighbours that lie beyond the cube. */
static PetscErrorCode assemble(DMDALocalInfo part, PetscReal dt, Mat a) {
    PetscFunctionBeginUser;
    FOR_OWN_CELLS(part) {
        const MatStencil cell = {k, j, i, 0};
        const PetscScalar values[] = {6 + 1 / dt, -1, -1, -1, -1, -1, -1};
        const PetscInt n = part.mx;
        const MatStencil neighbours[] = {cell,
                                         {k, j, i - 1, 0},
                                         {k, j, i + 1 < n ? i + 1 : -1, 0},
                                         {k, j - 1, i, 0},
                                         {k, j + 1 < n ? j + 1 : -1, i, 0},
                                         {k - 1, j, i, 0},
                                         {k + 1 < n ? k + 1 : -1, j, i, 0}};
        PetscCall(MatSetValuesStencil(a, 1, &cell, 7, neighbours, values, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_slowest_mode(DMDALocalInfo part, PetscReal angle, Vec u) {
    PetscScalar ***cells;
    PetscFunctionBeginUser;
    PetscCall(DMDAVecGetArray(part.da, u, &cells));
    FOR_OWN_CELLS(part) {
        cells[k][j][i] = sin(angle * (i + 1)) * sin(angle * (j + 1)) * sin(angle * (k + 1));
    }
    PetscCall(DMDAVecRestoreArray(part.da, u, &cells));
    PetscCall(VecNormalize(u, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode take_steps(DM grid, KSP solver, Mat a, Vec u, Vec b) {
    DMDALocalInfo part;
    PetscReal found, exact = 1;
    PetscFunctionBeginUser;
    PetscCall(DMDAGetLocalInfo(grid, &part));
    const PetscReal angle = PETSC_PI / (part.mx + 1), lambda = 6 - 6 * cos(angle);
    PetscCall(set_slowest_mode(part, angle, u));
    for (PetscReal dt = 10; dt <= 1000; dt *= 10) {
        PetscCall(assemble(part, dt, a));
        PetscCall(VecAXPBY(b, 1 / dt, 0, u));
        PetscCall(KSPSolve(solver, b, u));
        PetscCall(VecNorm(u, NORM_2, &found));
        exact /= 1 + lambda * dt;
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "dt = %4.0f: |u| = %.5f, and should be %.5f\n",
                              (double)dt, (double)found, (double)exact));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
    const DMBoundaryType none = DM_BOUNDARY_NONE;
    PetscInt n = 32;
    DM grid;
    KSP solver;
    Mat a;
    Vec u, b;
    PetscCall(PetscInitialize(&argc, &argv, NULL, "-n gives the cells along a side.\n"));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, none, none, none, DMDA_STENCIL_STAR, n, n, n,
                           PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL,
                           &grid));
    PetscCall(DMSetFromOptions(grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &a));
    PetscCall(DMCreateGlobalVector(grid, &u));
    PetscCall(VecDuplicate(u, &b));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, a, a));
    PetscCall(KSPSetTolerances(solver, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSetErrorIfNotConverged(solver, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(take_steps(grid, solver, a, u, b));
    PetscCall(KSPDestroy(&solver));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&u));
    PetscCall(MatDestroy(&a));
    PetscCall(DMDestroy(&grid));
    PetscCall(PetscFinalize());
    return 0;
}
