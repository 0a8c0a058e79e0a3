/* PETSc's matrices and vectors as Rille's arrays. What is on a GPU stays there. */
#include "plugin.h"
#include <petscdevice.h>
#include <rille/sparse_algebra.h>

#define INDEX_DTYPE (sizeof(PetscInt) == 8 ? RILLE_INT64 : RILLE_INT32)

static rille_shape vector_of(int64_t length) { return (rille_shape){1, {length}}; }

/* PETSc's memory with no copy. It is the host's, unless `type` says otherwise. */
static PetscErrorCode wrap(const layout *own, PetscMemType type, rille_dtype dtype,
                           rille_shape shape, const void *elements, rille_array **out) {
    rille_context *context = own->context;
    PetscFunctionBegin;
    if (!PetscMemTypeCUDA(type)) CALL(rille_context_shared, "cpu", &context);
    CALL(rille_array_wrap, context, dtype, shape, NULL, (void *)elements, NULL, NULL, out);
    PetscFunctionReturn(PETSC_SUCCESS);
}

#if defined(PETSC_HAVE_CUDA)
static PetscErrorCode current_stream(PetscDeviceContext *work, void **stream) {
    void *handle; /* a cudaStream_t * */
    PetscFunctionBegin;
    PetscCall(PetscDeviceContextGetCurrentContext(work));
    PetscCall(PetscDeviceContextGetStreamHandle(*work, &handle));
    *stream = *(void **)handle;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The GPU that PETSc has given this rank, and PETSc's stream on it. */
static PetscErrorCode open_gpu(layout *own) {
    PetscDeviceContext work;
    PetscDevice device;
    PetscInt number;
    void *stream;
    char name[32];
    PetscFunctionBegin;
    PetscCall(PetscDeviceInitialize(PETSC_DEVICE_CUDA));
    PetscCall(current_stream(&work, &stream));
    PetscCall(PetscDeviceContextGetDevice(work, &device));
    PetscCall(PetscDeviceGetDeviceId(device, &number));
    PetscCall(PetscSNPrintf(name, sizeof name, "cuda:%d", (int)number));
    CALL(rille_context_create_on_stream, name, stream, 0, &own->context);
    own->shares_gpu = true;
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* A program may have moved on to another stream since the set-up. */
static PetscErrorCode await_petsc(const layout *own) {
    PetscDeviceContext work;
    void *stream;
    PetscFunctionBegin;
    if (!own->shares_gpu) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(current_stream(&work, &stream));
    if (stream != rille_context_stream(own->context))
        PetscCall(PetscDeviceContextSynchronize(work));
    PetscFunctionReturn(PETSC_SUCCESS);
}
#else
/* The ranks take the GPUs in turn, as they would in a PETSc with CUDA. */
static PetscErrorCode open_gpu(layout *own) {
    char name[32];
    PetscFunctionBegin;
    const int gpus = PetscMax(rille_device_count() - 1, 1);
    PetscCall(PetscSNPrintf(name, sizeof name, "cuda:%d", (int)PetscGlobalRank % gpus));
    CALL(rille_context_create, name, 0, &own->context);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode await_petsc(PETSC_UNUSED const layout *own) { return PETSC_SUCCESS; }
#endif

static PetscErrorCode open_context(Mat pmat, device_choice device, layout *own) {
    VecType type;
    rille_context *host;
    PetscFunctionBegin;
    PetscCall(MatGetVecType(pmat, &type));
    if (device == ON_CUDA || (device == AS_MATRIX && strstr(type, VECCUDA))) {
        PetscCall(open_gpu(own));
    } else {
        CALL(rille_context_shared, "cpu", &host);
        own->context = rille_context_retain(host);
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

void clear_layout(layout *own) {
    rille_array_release(own->sources);
    rille_context_release(own->context);
    *own = (layout){0};
}

static void drop_mat(Mat *matrix) { (void)MatDestroy(matrix); }
#define MAT __attribute__((cleanup(drop_mat)))

/* A new reference to the matrix as SeqAIJ, or as SeqBAIJ with blocks of that size. */
static PetscErrorCode sequential(Mat pmat, int block, Mat *out, PetscBool *is_baij) {
    PetscBool is_parallel, is_aij, is_convertible;
    PetscInt own_block;
    PetscFunctionBegin;
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)pmat, &is_parallel, MATMPIAIJ, MATMPIBAIJ,
                                            MATMPISBAIJ, MATMPISELL, ""));
    if (is_parallel) PetscCall(MatGetDiagonalBlock(pmat, &pmat)); /* on one rank, that is all */
    PetscCall(PetscObjectBaseTypeCompare((PetscObject)pmat, MATSEQAIJ, &is_aij));
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)pmat, &is_convertible, MATSEQBAIJ,
                                            MATSEQSBAIJ, MATSEQSELL, ""));
    PetscCheck(is_aij || is_convertible, PETSC_COMM_SELF, PETSC_ERR_SUP,
               "Rille needs the entries of an AIJ, BAIJ, SBAIJ or SELL matrix, and this is of the "
               "type %s; give such a one as the second matrix of KSPSetOperators()",
               ((PetscObject)pmat)->type_name);
    PetscCall(MatGetBlockSize(pmat, &own_block));
    *is_baij = PETSC_FALSE;
    if (own_block == block)
        PetscCall(PetscObjectBaseTypeCompare((PetscObject)pmat, MATSEQBAIJ, is_baij));
    if (is_aij || *is_baij) {
        PetscCall(PetscObjectReference((PetscObject)pmat));
        *out = pmat;
    } else {
        PetscCall(MatConvert(pmat, MATSEQAIJ, MAT_INITIAL_MATRIX, out));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode count_entries(Mat matrix, int64_t *count) {
    MatInfo info;
    PetscFunctionBegin;
    PetscCall(MatGetInfo(matrix, MAT_LOCAL, &info));
    *count = (int64_t)info.nz_used;
    PetscFunctionReturn(PETSC_SUCCESS);
}

static void drop_graph(rille_graph **graph) { rille_graph_destroy(*graph); }

static rille_node apply(rille_graph *graph, const char *operation, rille_node a, rille_node b,
                        rille_node c) {
    return rille_graph_apply(graph, rille_operation_find(operation), (rille_node[]){a, b, c});
}

/* sources > 0 ? entries[sources - 1] : 0 */
static PetscErrorCode gather(const rille_array *entries, const rille_array *sources,
                             rille_array **out) {
    __attribute__((cleanup(drop_graph))) rille_graph *graph = NULL;
    PetscFunctionBegin;
    CALL(rille_graph_create, &graph);
    const rille_node source = rille_graph_operand(graph, (rille_operand){.array = sources}),
                     zero =
                         rille_graph_operand(graph, (rille_operand){NULL, rille_scalar_integer(0)}),
                     one =
                         rille_graph_operand(graph, (rille_operand){NULL, rille_scalar_integer(1)}),
                     place =
                         apply(graph, "subtract", apply(graph, "maximum", source, one, 0), one, 0),
                     value = apply(graph, "where", apply(graph, "gt", source, zero, 0),
                                   rille_graph_lookup(graph, entries, place), zero);
    CALL(rille_graph_evaluate, graph, 1, &value, out);
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Never a view of PETSc's memory, which a solver must not be left holding. */
static PetscErrorCode copy_in(const rille_array *entries, const layout *own, rille_array **out) {
    ARRAY rille_array *there = NULL;
    PetscFunctionBegin;
    CALL(rille_array_to, entries, own->context, &there);
    if (own->sources)
        PetscCall(gather(there, own->sources, out));
    else if (there != entries)
        *out = rille_array_retain(there);
    else
        CALL(rille_array_copy, there, SCALAR_DTYPE, out);
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode aij_values(Mat aij, const layout *own, rille_array **out) {
    ARRAY rille_array *entries = NULL;
    PetscMemType type = PETSC_MEMTYPE_HOST;
    PetscScalar *on_gpu = NULL;
    const PetscScalar *on_host = NULL;
    int64_t count;
    PetscFunctionBegin;
    PetscCall(count_entries(aij, &count));
    if (own->shares_gpu) PetscCall(MatSeqAIJGetCSRAndMemType(aij, NULL, NULL, &on_gpu, &type));
    if (!PetscMemTypeCUDA(type)) PetscCall(MatSeqAIJGetArrayRead(aij, &on_host));
    PetscCall(await_petsc(own));
    PetscCall(
        wrap(own, type, SCALAR_DTYPE, vector_of(count), on_host ? on_host : on_gpu, &entries));
    PetscCall(copy_in(entries, own, out));
    if (!PetscMemTypeCUDA(type)) PetscCall(MatSeqAIJRestoreArrayRead(aij, &on_host));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's blocks lie column by column. It lends them only for writing, and so counts the matrix as
 * changed, which would bring another set-up at every solve. */
static PetscErrorCode baij_values(Mat baij, const layout *own, rille_array **out) {
    ARRAY rille_array *entries = NULL, *turned = NULL;
    PetscObjectState unchanged;
    PetscScalar *values;
    int64_t count;
    PetscFunctionBegin;
    PetscCall(count_entries(baij, &count));
    const rille_shape shape = {3, {count / own->block / own->block, own->block, own->block}};
    PetscCall(PetscObjectStateGet((PetscObject)baij, &unchanged));
    PetscCall(MatSeqBAIJGetArray(baij, &values));
    PetscCall(wrap(own, PETSC_MEMTYPE_HOST, SCALAR_DTYPE, shape, values, &entries));
    CALL(rille_array_transpose, entries, ((int[]){0, 2, 1}), &turned);
    PetscCall(copy_in(turned, own, out));
    PetscCall(MatSeqBAIJRestoreArray(baij, &values));
    ((PetscObject)baij)->state = unchanged;
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode take_values(Mat pmat, const layout *own, rille_array **out) {
    MAT Mat matrix = NULL;
    PetscBool is_baij;
    PetscFunctionBegin;
    PetscCall(sequential(pmat, own->block, &matrix, &is_baij));
    PetscCall((is_baij ? baij_values : aij_values)(matrix, own, out));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix's rows, or those of its blocks, with these values. */
static PetscErrorCode on_pattern(Mat matrix, PetscBool is_baij, const layout *own,
                                 const rille_array *values, rille_sparse **out) {
    ARRAY rille_array *start = NULL, *column = NULL;
    const PetscInt *starts, *columns;
    PetscInt rows;
    PetscBool is_done;
    PetscFunctionBegin;
    PetscCall(MatGetRowIJ(matrix, 0, PETSC_FALSE, is_baij, &rows, &starts, &columns, &is_done));
    PetscCheck(is_done, PETSC_COMM_SELF, PETSC_ERR_SUP, "the matrix does not give its pattern");
    PetscCall(wrap(own, PETSC_MEMTYPE_HOST, INDEX_DTYPE, vector_of(rows + 1), starts, &start));
    PetscCall(
        wrap(own, PETSC_MEMTYPE_HOST, INDEX_DTYPE, vector_of(starts[rows]), columns, &column));
    CALL(rille_sparse_create, start, column, values, rows, 0, out);
    PetscCall(MatRestoreRowIJ(matrix, 0, PETSC_FALSE, is_baij, &rows, &starts, &columns, &is_done));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Numbers the entries, and lets Rille cut that matrix into blocks. Its values are the sources. */
static PetscErrorCode find_blocks(Mat aij, layout *own, rille_sparse **out) {
    ARRAY rille_array *numbers = NULL, *sources = NULL;
    SPARSE rille_sparse *numbered = NULL;
    const rille_scalar one = rille_scalar_integer(1);
    rille_context *host;
    int64_t count;
    PetscFunctionBegin;
    PetscCall(count_entries(aij, &count));
    CALL(rille_context_shared, "cpu", &host);
    CALL(rille_array_sequence, host, RILLE_FLOAT64, count, one, one, &numbers);
    PetscCall(on_pattern(aij, PETSC_FALSE, own, numbers, &numbered));
    CALL(rille_sparse_reblock, numbered, own->block, out);
    CALL(rille_array_copy, rille_sparse_describe(*out).values, RILLE_INT32, &sources);
    CALL(rille_array_to, sources, own->context, &own->sources);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode take_matrix(Mat pmat, const request *asked, layout *own, rille_sparse **out) {
    MAT Mat matrix = NULL;
    SPARSE rille_sparse *blocked = NULL;
    ARRAY rille_array *values = NULL;
    PetscBool is_baij;
    PetscInt block;
    PetscFunctionBegin;
    PetscCall(MatGetBlockSize(pmat, &block));
    own->block = (int)(asked->block ? asked->block : block <= RILLE_SPARSE_MAX_BLOCK ? block : 1);
    PetscCall(sequential(pmat, own->block, &matrix, &is_baij));
    PetscCall(open_context(pmat, asked->device, own));
    if (!is_baij && own->block > 1) PetscCall(find_blocks(matrix, own, &blocked));
    PetscCall((is_baij ? baij_values : aij_values)(matrix, own, &values));
    if (blocked)
        CALL(rille_sparse_with, blocked, values, out);
    else
        PetscCall(on_pattern(matrix, is_baij, own, values, out));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode borrow_vector(Vec x, const layout *own, loan *out) {
    ARRAY rille_array *lent = NULL;
    PetscMemType type = PETSC_MEMTYPE_HOST;
    PetscInt length;
    PetscFunctionBegin;
    PetscCall(VecGetLocalSize(x, &length));
    if (own->shares_gpu)
        PetscCall(VecGetArrayReadAndMemType(x, &out->elements, &type));
    else
        PetscCall(VecGetArrayRead(x, &out->elements));
    PetscCall(await_petsc(own));
    PetscCall(wrap(own, type, SCALAR_DTYPE, vector_of(length), out->elements, &lent));
    CALL(rille_array_to, lent, own->context, &out->array);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode return_vector(Vec x, const layout *own, loan *borrowed) {
    PetscFunctionBegin;
    rille_array_release(borrowed->array);
    PetscCall((own->shares_gpu ? VecRestoreArrayReadAndMemType
                               : VecRestoreArrayRead)(x, &borrowed->elements));
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Dropping wrapped memory waits for Rille's work, so y is ready when this returns. */
PetscErrorCode store_vector(const rille_array *values, const layout *own, Vec y) {
    ARRAY rille_array *target = NULL, *beside = NULL;
    PetscMemType type = PETSC_MEMTYPE_HOST;
    PetscScalar *elements;
    PetscFunctionBegin;
    if (own->shares_gpu)
        PetscCall(VecGetArrayWriteAndMemType(y, &elements, &type));
    else
        PetscCall(VecGetArrayWrite(y, &elements));
    PetscCall(wrap(own, type, SCALAR_DTYPE, rille_array_shape(values), elements, &target));
    CALL(rille_array_to, values, rille_array_context(target), &beside);
    CALL(rille_array_assign, target, (rille_operand){.array = beside});
    PetscCall(
        (own->shares_gpu ? VecRestoreArrayWriteAndMemType : VecRestoreArrayWrite)(y, &elements));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode take_modes(MatNullSpace space, PetscInt rows, const layout *own, rille_array **out) {
    PetscBool has_constant;
    PetscInt count;
    const Vec *vectors;
    PetscFunctionBegin;
    PetscCall(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
    const rille_shape shape = {2, {rows, count + (has_constant ? 1 : 0)}};
    CALL(rille_array_full, own->context, RILLE_FLOAT64, shape, rille_scalar_real(1), out);
    for (PetscInt k = 0; k < count; k++) {
        ARRAY rille_array *mode = NULL;
        loan vector;
        CALL(rille_array_pick, *out, 1, k, &mode);
        PetscCall(borrow_vector(vectors[k], own, &vector));
        CALL(rille_array_assign, mode, (rille_operand){.array = vector.array});
        PetscCall(return_vector(vectors[k], own, &vector));
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}
