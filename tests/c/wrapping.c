/* A caller's own memory, streams and DLPack tensors. */
#include "expect.h"
#include "rille/expr.h"
#include <dlpack/dlpack.h>

static void count_release(void *count) { ++*(int *)count; }

static rille_array *wrap(rille_context *context, int64_t length, int64_t stride, void *data) {
    rille_array *array;
    MUST(rille_array_wrap(context, RILLE_FLOAT64, (rille_shape){1, {length}}, &stride, data, NULL,
                          NULL, &array, &err));
    return array;
}

/* Another array's storage stands for the caller's, so that this needs no CUDA of its own. */
static void test_columns_first(rille_context *context) {
    rille_array *own =
        upload(context, RILLE_FLOAT64, (rille_shape){1, {6}}, (double[]){1, 2, 3, 4, 5, 6});
    rille_array *matrix, *row;
    int releases = 0;
    const int64_t live = rille_context_memory(context, false).live;
    MUST(rille_array_wrap(context, RILLE_FLOAT64, (rille_shape){2, {2, 3}}, (int64_t[]){1, 2},
                          rille_array_data(own), count_release, &releases, &matrix, &err));
    MUST(rille_array_pick(matrix, 0, 1, &row, &err));
    EXPECT(element(matrix, 1) == 3 && rille_context_memory(context, false).live == live);
    rille_array_release(matrix);
    MUST(rille_array_assign(row, (rille_operand){.number = rille_scalar_real(9)}, &err));
    EXPECT(releases == 0);
    rille_array_release(row);
    EXPECT(releases == 1 && element(own, 2) == 3 && element(own, 3) == 9);
    rille_array_release(own);
}

static void test_overlap(rille_context *context) {
    enum { LENGTH = 5000 };
    rille_array *own;
    MUST(rille_array_sequence(context, RILLE_FLOAT64, LENGTH, rille_scalar_real(0),
                              rille_scalar_real(1), &own, &err));
    double *data = rille_array_data(own);
    rille_array *forwards = wrap(context, LENGTH, 1, data),
                *backwards = wrap(context, LENGTH, -1, data + LENGTH - 1);
    MUST(rille_array_assign(forwards, (rille_operand){backwards}, &err));
    EXPECT(element(own, 0) == LENGTH - 1 && element(own, LENGTH - 1) == 0);
    rille_array_release(forwards);
    rille_array_release(backwards);
    rille_array_release(own);
}

/* The pool rounds sizes up, which would hide a step past the end from the sanitizer. */
static void test_exact_sizes(rille_context *host) {
    const rille_reduce_opts all = rille_reduce_defaults();
    for (int64_t length = 1; length < 1100; length += 1 + length / 4) {
        double *data = calloc(length, sizeof *data);
        rille_array *array = wrap(host, length, 1, data), *ones, *sum;
        MUST(rille_array_apply(rille_operation_find("exp"), &(rille_operand){array}, &ones, &err));
        MUST(rille_array_assign(array, (rille_operand){ones}, &err));
        MUST(rille_array_reduce(array, RILLE_REDUCE_SUM, &all, &sum, &err));
        EXPECT(data[length - 1] == 1 && element(sum, 0) == (double)length);
        rille_array_release(sum);
        rille_array_release(ones);
        rille_array_release(array);
        free(data);
    }
}

static void test_refusals(rille_context *host) {
    double numbers[4];
    rille_array *array;
    rille_context *context;
    int releases = 0;
    const rille_shape two = {1, {2}};
    REFUSED(rille_array_wrap(host, RILLE_FLOAT64, two, NULL, (char *)numbers + 4, count_release,
                             &releases, &array, &err),
            "a multiple of 8 bytes");
    REFUSED(rille_array_wrap(host, RILLE_FLOAT64, two, NULL, NULL, NULL, NULL, &array, &err),
            "NULL");
    REFUSED(rille_array_wrap(host, RILLE_FLOAT64, two, (int64_t[]){INT64_MIN}, numbers, NULL, NULL,
                             &array, &err),
            "beyond any memory");
    REFUSED(rille_context_create_on_stream("cpu", NULL, 0, &context, &err), "only a GPU");
    EXPECT(releases == 0);
}

static void test_lending(rille_context *context) {
    static const DLDataType types[RILLE_DTYPE_COUNT] = {
        {6, 8, 1},         {kDLUInt, 8, 1},   {kDLInt, 32, 1},     {kDLInt, 64, 1},
        {kDLFloat, 32, 1}, {kDLFloat, 64, 1}, {kDLComplex, 64, 1}, {kDLComplex, 128, 1}};
    for (rille_dtype dtype = 0; dtype < RILLE_DTYPE_COUNT; dtype++) {
        rille_array *array, *turned, *back;
        DLManagedTensor *tensor;
        MUST(rille_array_full(context, dtype, (rille_shape){2, {2, 3}}, rille_scalar_integer(1),
                              &array, &err));
        MUST(rille_array_transpose(array, NULL, &turned, &err));
        MUST(rille_array_to_dlpack(turned, &tensor, &err));
        const DLTensor *view = &tensor->dl_tensor;
        EXPECT(view->data == rille_array_data(array) && view->ndim == 2 && view->shape[0] == 3 &&
               view->strides[0] == 1 && view->strides[1] == 3);
        EXPECT(view->dtype.code == types[dtype].code && view->dtype.bits == types[dtype].bits);
        rille_array_release(turned);
        rille_array_release(array);
        MUST(rille_array_from_dlpack(context, tensor, &back, &err));
        EXPECT(rille_array_dtype(back) == dtype && element(back, 5) == 1);
        rille_array_release(back);
    }
}

static void test_borrowing(rille_context *host) {
    float numbers[] = {1, 2, 3};
    DLManagedTensor tensor = {
        {numbers, {kDLCUDA}, 1, {kDLFloat, 16, 1}, (int64_t[]){2}, .byte_offset = sizeof(float)}};
    rille_array *array;
    REFUSED(rille_array_from_dlpack(host, &tensor, &array, &err), "not on cpu");
    tensor.dl_tensor.device.device_type = kDLCPU;
    REFUSED(rille_array_from_dlpack(host, &tensor, &array, &err), "16 bits");
    tensor.dl_tensor.dtype.bits = 32;
    MUST(rille_array_from_dlpack(host, &tensor, &array, &err));
    EXPECT(element(array, 0) == 2 && element(array, 1) == 3);
    rille_array_release(array);
}

/* Another context's stream stands for the caller's, and must still work afterwards. */
static void test_stream(rille_context *context) {
    void *stream = rille_context_stream(context);
    EXPECT((stream == NULL) == (strcmp(rille_context_name(context), "cpu") == 0));
    for (int is_default = 0; stream && is_default < 2; is_default++) {
        rille_context *guest;
        void *given = is_default ? NULL : stream;
        MUST(rille_context_create_on_stream(rille_context_name(context), given, 0, &guest, &err));
        EXPECT(rille_context_stream(guest) == given);
        test_overlap(guest);
        rille_context_release(guest);
        test_overlap(context);
    }
}

int main(void) {
    rille_context *host;
    MUST(rille_context_shared("cpu", &host, &err));
    test_exact_sizes(host);
    test_refusals(host);
    test_borrowing(host);
    on_each_device(test_columns_first);
    on_each_device(test_overlap);
    on_each_device(test_lending);
    on_each_device(test_stream);
    return 0;
}
