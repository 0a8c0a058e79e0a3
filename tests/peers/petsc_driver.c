/* Solves the systems in systems.dat with one KSP, and writes the answers to answers.dat. The file
 * has -systems pairs of a matrix and a vector. A matrix with as many entries as the last is written
 * into that one, as in a Newton iteration. Any other is followed by -modes near-null vectors. */
#include <petscksp.h>

enum { MOST_MODES = 6 };

static PetscErrorCode load_matrix(PetscViewer file, Mat *a) {
    PetscInt block = 1;
    char type[32] = MATAIJ;
    PetscFunctionBeginUser;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-block", &block, NULL));
    PetscCall(PetscOptionsGetString(NULL, NULL, "-type", type, sizeof type, NULL));
    PetscCall(MatCreate(PETSC_COMM_WORLD, a));
    PetscCall(MatSetBlockSize(*a, block));
    PetscCall(MatSetType(*a, type));
    PetscCall(MatLoad(*a, file));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode load_vector(PetscViewer file, Mat a, Vec *v) {
    PetscFunctionBeginUser;
    PetscCall(MatCreateVecs(a, v, NULL));
    PetscCall(VecLoad(*v, file));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode load_modes(PetscViewer file, Mat a) {
    PetscInt count = 0;
    Vec modes[MOST_MODES];
    MatNullSpace space;
    PetscFunctionBeginUser;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-modes", &count, NULL));
    if (count == 0) PetscFunctionReturn(PETSC_SUCCESS);
    for (PetscInt k = 0; k < count; k++) PetscCall(load_vector(file, a, &modes[k]));
    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, count, modes, &space));
    PetscCall(MatSetNearNullSpace(a, space));
    PetscCall(MatNullSpaceDestroy(&space));
    for (PetscInt k = 0; k < count; k++) PetscCall(VecDestroy(&modes[k]));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* On a GPU the sum leaves the host's copy of the values stale. */
static PetscErrorCode next_matrix(PetscViewer file, Mat *a) {
    Mat next;
    MatInfo old = {0}, new;
    PetscFunctionBeginUser;
    PetscCall(load_matrix(file, &next));
    PetscCall(MatGetInfo(next, MAT_GLOBAL_SUM, &new));
    if (*a) PetscCall(MatGetInfo(*a, MAT_GLOBAL_SUM, &old));
    if (old.nz_used == new.nz_used) {
        PetscCall(MatZeroEntries(*a));
        PetscCall(MatAXPY(*a, 1, next, SAME_NONZERO_PATTERN));
        PetscCall(MatDestroy(&next));
    } else {
        PetscCall(MatDestroy(a));
        PetscCall(load_modes(file, next));
        *a = next;
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Twice, since the second must need no set-up. */
static PetscErrorCode solve(KSP solver, Mat a, PetscViewer file, PetscViewer answers) {
    Vec b, x;
    PetscFunctionBeginUser;
    PetscCall(load_vector(file, a, &b));
    PetscCall(VecDuplicate(b, &x));
    PetscCall(KSPSetOperators(solver, a, a));
    for (int round = 0; round < 2; round++) {
        PetscCall(KSPSetFromOptions(solver));
        PetscCall(KSPSolve(solver, b, x));
    }
    PetscCall(KSPConvergedReasonView(solver, PETSC_VIEWER_STDOUT_WORLD));
    PetscCall(VecView(x, answers));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&b));
    PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
    PetscInt systems = 1;
    PetscViewer file, answers;
    KSP solver;
    Mat a = NULL;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-systems", &systems, NULL));
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "systems.dat", FILE_MODE_READ, &file));
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, "answers.dat", FILE_MODE_WRITE, &answers));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    for (PetscInt k = 0; k < systems; k++) {
        PetscCall(next_matrix(file, &a));
        PetscCall(solve(solver, a, file, answers));
    }
    PetscCall(KSPView(solver, PETSC_VIEWER_STDOUT_WORLD));
    PetscCall(KSPDestroy(&solver));
    PetscCall(MatDestroy(&a));
    PetscCall(PetscViewerDestroy(&answers));
    PetscCall(PetscViewerDestroy(&file));
    PetscCall(PetscFinalize());
    return 0;
}
