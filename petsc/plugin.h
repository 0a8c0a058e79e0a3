/* The preconditioner type "rille" for PETSc; see docs/sparse-petsc.md. It uses only Rille's public
 * interface, and is compiled apart from Rille, since it must match the user's own PETSc. */
#ifndef RILLE_PETSC_PLUGIN_H
#define RILLE_PETSC_PLUGIN_H

#include <petsc/private/pcimpl.h>
#include <rille/expr.h>
#include <rille/solver.h>

#if PETSC_VERSION_LT(3, 20, 0)
#error "Rille's plug-in needs PETSc 3.20 or later"
#elif defined(PETSC_USE_COMPLEX)
#error "Rille's matrices are real; use a PETSc that was configured with --with-scalar-type=real"
#elif defined(PETSC_USE_REAL_DOUBLE)
#define SCALAR_DTYPE RILLE_FLOAT64
#elif defined(PETSC_USE_REAL_SINGLE)
#define SCALAR_DTYPE RILLE_FLOAT32
#else
#error "Rille needs a PETSc that was configured with --with-precision=double or single"
#endif

/* Calls a function of Rille's, whose last argument is left out, and returns its failure as PETSc's.
 */
#define CALL(function, ...)                                                                        \
    do {                                                                                           \
        rille_error failure_;                                                                      \
        PetscCall(pass_on((function)(__VA_ARGS__, &failure_), &failure_));                         \
    } while (0)

static inline PetscErrorCode pass_on(rille_status status, const rille_error *err) {
    const PetscErrorCode code = status == RILLE_EINVAL    ? PETSC_ERR_ARG_WRONG
                                : status == RILLE_ENOMEM  ? PETSC_ERR_MEM
                                : status == RILLE_EDEVICE ? PETSC_ERR_GPU
                                                          : PETSC_ERR_LIB;
    PetscFunctionBegin;
    PetscCheck(status == RILLE_OK, PETSC_COMM_SELF, code, "Rille: %s", err->message);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each marks an object that is dropped when it leaves scope, after a failure too. */
static inline void drop_array(rille_array **array) { rille_array_release(*array); }
static inline void drop_sparse(rille_sparse **matrix) { rille_sparse_destroy(*matrix); }
#define ARRAY __attribute__((cleanup(drop_array)))
#define SPARSE __attribute__((cleanup(drop_sparse)))

/* options.c */

typedef enum { AS_MATRIX, ON_CPU, ON_CUDA } device_choice;

/* What the options database asks for. */
typedef struct {
    rille_options *options; /* for making the solver */
    char text[1024];        /* those that were given, for PCView and to notice a change */
    device_choice device;
    PetscInt block;      /* 0 for the matrix's own */
    bool is_solving;     /* an application is a whole solve, and not one of M^-1 */
    bool accepts_limit;  /* the user has set the most iterations of such a solve */
    bool uses_near_null; /* the preconditioner is the multigrid */
} request;

/* It was a pointer to a structure of that name before release 3.23. */
#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *option_items;
#else
typedef PetscOptionItems option_items;
#endif

/* Fills a zeroed request. The caller destroys its options, after a failure too. */
PETSC_INTERN PetscErrorCode read_request(PC pc, option_items PetscOptionsObject, request *out);
/* The request of a program that never reads the options database. */
PETSC_INTERN PetscErrorCode default_request(request *out);

/* memory.c */

/* Where Rille works, and how PETSc's entries become its blocks. It starts zeroed. */
typedef struct {
    rille_context *context; /* a reference */
    bool shares_gpu; /* it is on PETSc's GPU and stream, so it can use PETSc's memory there */
    int block;
    /* For AIJ in blocks: the place, from 1, of each entry of each block among PETSc's values; 0 for
     * one that PETSc does not store. Else NULL. */
    rille_array *sources;
} layout;

/* Lays out a new pattern, and gives the matrix with its present values. */
PETSC_INTERN PetscErrorCode take_matrix(Mat pmat, const request *asked, layout *own,
                                        rille_sparse **out);
/* A copy of the present values on that pattern. */
PETSC_INTERN PetscErrorCode take_values(Mat pmat, const layout *own, rille_array **out);
/* [unknown, mode] */
PETSC_INTERN PetscErrorCode take_modes(MatNullSpace space, PetscInt rows, const layout *own,
                                       rille_array **out);
PETSC_INTERN void clear_layout(layout *own);

/* A vector's elements in Rille's context. They are PETSc's own memory if that is on the same
 * device, and so must be given back. */
typedef struct {
    const PetscScalar *elements;
    rille_array *array;
} loan;

PETSC_INTERN PetscErrorCode borrow_vector(Vec x, const layout *own, loan *out);
PETSC_INTERN PetscErrorCode return_vector(Vec x, const layout *own, loan *borrowed);
PETSC_INTERN PetscErrorCode store_vector(const rille_array *values, const layout *own, Vec y);

#endif
