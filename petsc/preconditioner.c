/* The methods of the preconditioner type "rille", and its registration. */
#include "plugin.h"

typedef struct {
    request asked;
    layout own;
    rille_sparse_solver *solver; /* NULL until a set-up succeeds, and on a rank without rows */
    rille_info *info;            /* of the last solve, or of the last look at the solver */
    rille_dtype dtype;           /* of the solver's vectors */
    PetscObjectId modes;         /* the near-null space that the solver was made with, or 0 */
    PetscInt analyses, updates;  /* how many set-ups were of a new pattern, and how many not */
    rille_error failure;         /* why the last set-up or solve failed; else empty */
} state;

static PetscErrorCode PCReset_Rille(PC pc) {
    state *self = pc->data;
    PetscFunctionBegin;
    rille_sparse_solver_destroy(self->solver);
    self->solver = NULL;
    clear_layout(&self->own);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_Rille(PC pc) {
    state *self = pc->data;
    PetscFunctionBegin;
    PetscCall(PCReset_Rille(pc));
    rille_options_destroy(self->asked.options);
    rille_info_destroy(self->info);
    PetscCall(PetscFree(pc->data));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static void drop_request(request *asked) { rille_options_destroy(asked->options); }

/* Programs read their options again and again, so only a change costs a new analysis. */
static PetscErrorCode PCSetFromOptions_Rille(PC pc, option_items PetscOptionsObject) {
    state *self = pc->data;
    __attribute__((cleanup(drop_request))) request asked = {0};
    PetscFunctionBegin;
    PetscOptionsHeadBegin(PetscOptionsObject, "Rille options");
    PetscCall(read_request(pc, PetscOptionsObject, &asked));
    const request old = self->asked;
    if (strcmp(asked.text, old.text) != 0 || asked.device != old.device ||
        asked.block != old.block) {
        self->asked = asked, asked = old;
        PetscCall(PCReset_Rille(pc));
    }
    PetscOptionsHeadEnd();
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* A fault of the numbers is no error unless the program wants one, so that a nonlinear solver can
 * try a shorter step. PETSc's own factorisations do the same. */
static PetscErrorCode note_failure(PC pc, PCFailedReason reason, const char *message) {
    state *self = pc->data;
    PetscFunctionBegin;
    PetscCall(PetscStrncpy(self->failure.message, message, sizeof self->failure.message));
    PetscCheck(!pc->erroriffailure, PETSC_COMM_SELF,
               reason == PC_SUBPC_ERROR ? PETSC_ERR_NOT_CONVERGED : PETSC_ERR_MAT_LU_ZRPVT,
               "Rille: %s", message);
    PetscCall(PetscInfo(pc, "Rille: %s\n", message));
    pc->failedreason = reason;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rille has one status for a singular matrix and for a wrong argument. */
static PetscErrorCode check_factors(PC pc, rille_status status, const rille_error *err) {
    PetscFunctionBegin;
    if (status == RILLE_EINVAL &&
        (strstr(err->message, "singular") || strstr(err->message, "pivot")))
        PetscCall(note_failure(pc, PC_FACTOR_NUMERIC_ZEROPIVOT, err->message));
    else
        PetscCall(pass_on(status, err));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode analyse(PC pc, MatNullSpace space, PetscInt rows) {
    state *self = pc->data;
    SPARSE rille_sparse *matrix = NULL;
    ARRAY rille_array *modes = NULL;
    rille_error err;
    PetscFunctionBegin;
    PetscCall(PCReset_Rille(pc));
    PetscCall(take_matrix(pc->pmat, &self->asked, &self->own, &matrix));
    if (space) PetscCall(take_modes(space, rows, &self->own, &modes));
    rille_options *options = self->asked.options;
    if (modes) CALL(rille_options_set_array, options, "near_null", modes);
    const rille_status status = rille_sparse_solver_create(matrix, options, &self->solver, &err);
    if (modes) CALL(rille_options_set_array, options, "near_null", NULL);
    PetscCall(check_factors(pc, status, &err));
    self->analyses++;
    if (!self->solver) PetscFunctionReturn(PETSC_SUCCESS);
    CALL(rille_sparse_solver_describe, self->solver, self->info);
    const bool is_single = strcmp(rille_info_text(self->info, "dtype"), "float32") == 0;
    self->dtype = is_single ? RILLE_FLOAT32 : RILLE_FLOAT64;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode update(PC pc) {
    state *self = pc->data;
    ARRAY rille_array *values = NULL;
    rille_error err;
    PetscFunctionBegin;
    PetscCall(take_values(pc->pmat, &self->own, &values));
    PetscCall(check_factors(pc, rille_sparse_solver_update(self->solver, NULL, values, NULL, &err),
                            &err));
    self->updates++;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Rille(PC pc) {
    state *self = pc->data;
    MatNullSpace space = NULL;
    PetscObjectId modes = 0;
    PetscMPIInt ranks;
    PetscInt rows, columns;
    PetscFunctionBegin;
    PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc->pmat), &ranks));
    PetscCheck(ranks == 1, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
               "Rille takes a matrix on one rank, and this is on %d; give each rank its part with "
               "-pc_type bjacobi or asm, and -sub_pc_type rille",
               ranks);
    PetscCall(MatGetLocalSize(pc->pmat, &rows, &columns));
    PetscCheck(rows == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "Rille needs a square matrix");
    if (self->asked.uses_near_null) PetscCall(MatGetNearNullSpace(pc->pmat, &space));
    if (space) PetscCall(PetscObjectGetId((PetscObject)space, &modes));
    pc->failedreason = PC_NOERROR;
    self->failure.message[0] = '\0';
    if (self->solver && pc->flag == SAME_NONZERO_PATTERN && modes == self->modes)
        PetscCall(update(pc));
    else if (rows > 0)
        PetscCall(analyse(pc, space, rows));
    self->modes = modes;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* *out stays NULL if it does not converge. */
static PetscErrorCode solve(PC pc, const rille_array *b, rille_array **out) {
    state *self = pc->data;
    ARRAY rille_array *x = NULL;
    PetscFunctionBegin;
    CALL(rille_array_create, self->own.context, self->dtype, rille_array_shape(b), &x);
    CALL(rille_sparse_solve, self->solver, b, x, NULL, self->info);
    const bool is_at_limit = rille_info_stop(self->info) == RILLE_STOP_ITERATION_LIMIT;
    if (rille_info_converged(self->info) || (is_at_limit && self->asked.accepts_limit))
        *out = rille_array_retain(x);
    else
        PetscCall(note_failure(pc, PC_SUBPC_ERROR, rille_info_message(self->info)));
    PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
    Vec vector;
    const layout *own;
    loan loan;
} input;

static void drop_input(input *x) {
    if (x->loan.elements) (void)return_vector(x->vector, x->own, &x->loan);
}

static PetscErrorCode compute(PC pc, Vec vector, rille_array **out) {
    state *self = pc->data;
    __attribute__((cleanup(drop_input))) input x = {vector, &self->own, {0}};
    PetscFunctionBegin;
    PetscCall(borrow_vector(vector, &self->own, &x.loan));
    if (self->asked.is_solving)
        PetscCall(solve(pc, x.loan.array, out));
    else
        CALL(rille_sparse_solver_precondition, self->solver, x.loan.array, NULL, out);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Infinities tell the other ranks of a failure, at their next sum. */
static PetscErrorCode PCApply_Rille(PC pc, Vec x, Vec y) {
    state *self = pc->data;
    ARRAY rille_array *result = NULL;
    PetscFunctionBegin;
    if (!self->own.context) PetscCall(PCSetUp_Rille(pc)); /* the options have changed */
    if (self->solver && pc->failedreason != PC_FACTOR_NUMERIC_ZEROPIVOT)
        PetscCall(compute(pc, x, &result));
    if (result)
        PetscCall(store_vector(result, &self->own, y));
    else
        PetscCall(VecSet(y, (PetscScalar)INFINITY));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode view_solver(state *self, PetscViewer viewer) {
    PetscFunctionBegin;
    CALL(rille_sparse_solver_describe, self->solver, self->info);
    PetscCall(PetscViewerASCIIPrintf(
        viewer, "  %s%s with %s on %s, in blocks of %d; %.1f MiB\n",
        self->asked.is_solving ? "a whole solve by " : "preconditioning",
        self->asked.is_solving ? rille_info_text(self->info, "method") : "",
        rille_info_text(self->info, "preconditioner"), rille_context_name(self->own.context),
        self->own.block, rille_info_number(self->info, "bytes") / (1 << 20)));
    const rille_array *levels = rille_info_array(self->info, "amg_rows");
    for (int64_t k = 0; levels && k < rille_array_size(levels); k++) {
        rille_scalar rows;
        CALL(rille_array_item, levels, k, &rows);
        PetscCall(PetscViewerASCIIPrintf(viewer, "  level %d has %.0f rows\n", (int)k, rows.re));
    }
    if (self->modes) PetscCall(PetscViewerASCIIPrintf(viewer, "  with a near-null space\n"));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_Rille(PC pc, PetscViewer viewer) {
    state *self = pc->data;
    PetscBool is_text;
    PetscFunctionBegin;
    PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
    if (!is_text) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PetscViewerASCIIPrintf(viewer, "  Rille %s, with the options:%s\n", rille_version(),
                                     self->asked.text[0] ? self->asked.text : " none"));
    if (self->solver) PetscCall(view_solver(self, viewer));
    PetscCall(PetscViewerASCIIPrintf(viewer,
                                     "  analyses: %" PetscInt_FMT "; updates: %" PetscInt_FMT "\n",
                                     self->analyses, self->updates));
    if (self->failure.message[0])
        PetscCall(PetscViewerASCIIPrintf(viewer, "  failed: %s\n", self->failure.message));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Rille(PC pc) {
    state *self;
    PetscFunctionBegin;
    PetscCall(PetscNew(&self));
    pc->data = self;
    pc->ops->setfromoptions = PCSetFromOptions_Rille;
    pc->ops->setup = PCSetUp_Rille;
    pc->ops->apply = PCApply_Rille;
    pc->ops->view = PCView_Rille;
    pc->ops->reset = PCReset_Rille;
    pc->ops->destroy = PCDestroy_Rille;
    CALL(rille_info_create, &self->info);
    PetscCall(default_request(&self->asked));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc calls this when it opens librille_petsc.so, and makes the name from the file's. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_rille_petsc(void) {
    PetscFunctionBegin;
    PetscCall(PCRegister("rille", PCCreate_Rille));
    PetscFunctionReturn(PETSC_SUCCESS);
}
