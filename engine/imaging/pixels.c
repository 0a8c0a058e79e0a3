/* Operations on the pixels of an image. A *kernel* has twice an image's size, so that it reaches
 * from each pixel to all the others, and convolution by FFT does not wrap round. */
#include "imaging/clean.h"

rille_array *rille_image_offsets(rille_work *work, rille_shape shape, int axis, rille_dtype dtype) {
    const int64_t length = shape.length[axis];
    rille_array *offsets = RILLE_STEP(work, rille_array_sequence, work->context, dtype, length,
                                      rille_scalar_integer(-(length / 2)), rille_scalar_integer(1));
    return axis == 1 ? offsets : RILLE_STEP(work, rille_array_add_axis, offsets, 1);
}

rille_array *rille_image_window(rille_work *work, const rille_array *image, int64_t top,
                                int64_t left, const int64_t size[2]) {
    return rille_work_part(work, rille_work_part(work, image, 0, top, size[0]), 1, left, size[1]);
}

/* Moves a kernel's centre to its first pixel, or back. */
static rille_array *swap_halves(rille_work *work, const rille_array *kernel) {
    rille_array *swapped = NULL;
    for (int axis = 0; axis < 2 && rille_work_ok(work); axis++, kernel = swapped) {
        const int64_t half = kernel->shape.length[axis] / 2;
        const rille_array *first = rille_work_part(work, kernel, axis, 0, half);
        swapped =
            rille_work_join(work, rille_work_part(work, kernel, axis, half, half), first, axis);
    }
    return swapped;
}

static const rille_fft_opts both_axes = {2, {0, 1}};

rille_array *rille_kernel_spectrum(rille_work *outer, const rille_array *kernel) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *swapped = swap_halves(work, kernel);
    return RILLE_STEP(outer, rille_fft, swapped, RILLE_FFT_REAL_FORWARD, &both_axes);
}

rille_array *rille_spectrum_kernel(rille_work *outer, const rille_array *spectrum) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *swapped =
        RILLE_STEP(work, rille_fft, spectrum, RILLE_FFT_REAL_INVERSE, &both_axes);
    return rille_work_share(outer, swap_halves(work, swapped));
}

rille_array *rille_image_spectrum(rille_work *outer, const rille_array *image) {
    if (!rille_work_ok(outer)) return NULL;
    RILLE_INNER_WORK(work, outer);
    const int64_t *size = image->shape.length;
    const rille_array *padded = RILLE_STEP(work, rille_array_zeros, work->context, image->dtype,
                                           RILLE_SHAPE(2 * size[0], 2 * size[1]));
    rille_array *corner = rille_image_window(work, padded, 0, 0, size);
    RILLE_DO(work, rille_array_assign(corner, (rille_operand){image}, work->err));
    return RILLE_STEP(outer, rille_fft, padded, RILLE_FFT_REAL_FORWARD, &both_axes);
}

rille_array *rille_convolve(rille_work *outer, const rille_array *of_image,
                            const rille_array *of_kernel) {
    RILLE_INNER_WORK(work, outer);
    const rille_array *product = RILLE_EVALUATE(work, "a * b", {"a", of_image}, {"b", of_kernel}),
                      *whole =
                          RILLE_STEP(work, rille_fft, product, RILLE_FFT_REAL_INVERSE, &both_axes);
    if (!whole) return NULL;
    const int64_t size[] = {whole->shape.length[0] / 2, whole->shape.length[1] / 2};
    const rille_array *corner = rille_image_window(work, whole, 0, 0, size);
    return RILLE_STEP(outer, rille_array_copy, corner, whole->dtype);
}

rille_status rille_image_noise(const rille_array *images, rille_array **noise, rille_error *err) {
    const int rank = images->shape.rank;
    if (rank < 2) return RILLE_INVALID(err, "an image is an array [y, x]");
    RILLE_WORK(work, images->context, err);
    rille_reduce_opts opts = {3U << (rank - 2), .keep_axes = true, .skip_nan = true};
    const rille_array *middle = RILLE_STEP(work, rille_array_median, images, &opts),
                      *sizes = RILLE_EVALUATE(work, "abs(x - m)", {"x", images}, {"m", middle});
    opts.keep_axes = false;
    const rille_array *deviation = RILLE_STEP(work, rille_array_median, sizes, &opts);
    if (rank == 2) deviation = rille_work_as(work, deviation, RILLE_FLOAT64);
    return rille_work_give(
        work, RILLE_EVALUATE(work, "factor * d", {"factor", .number = 1.4826}, {"d", deviation}),
        noise);
}
