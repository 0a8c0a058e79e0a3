/* Planning a gridder: the kernel, the grid, and the order of the samples. It evaluates
 *
 *     I(l, m) = the sum over the samples of Re(V exp(-2 pi i (u l + v m + w (n - 1))))
 *
 * by w-gridding (Arras, Reinecke, Westermann and Ensslin 2021, A&A 646, A58): each sample is spread
 * in u, v and w by a narrow kernel, and the image is divided by that kernel's transform. */
#include "imaging/gridder_tasks.h"
#include "imaging/imager.h"
#include "imaging/settings.h"
#include "numeric/work.h"
#include <stdlib.h>

enum { MOST_PLANES = 100000, LEAST_GRID = 2 * RILLE_LANES_double };
#define CPU_PLANE_BYTES (INT64_C(1) << 30)
#define GPU_PLANE_BYTES (INT64_C(2) << 30)

static rille_status check_options(const rille_gridder_opts *opts, rille_error *err) {
    RILLE_TRY(rille_imaging_check_size(opts->size, err));
    if (opts->epsilon < 1e-5 && opts->dtype == RILLE_FLOAT32)
        return RILLE_INVALID(
            err, "float32 cannot reach an epsilon below 1e-5; give dtype = \"float64\"");
    return RILLE_OK;
}

/* The next multiple of 8 that has no prime factor above 7. */
static int32_t grid_side(int32_t pixels, double oversampling) {
    for (int32_t side = 8 * (int32_t)ceil(fmax(pixels * oversampling, LEAST_GRID) / 8);;
         side += 8) {
        int32_t rest = side;
        for (int factor = 2; factor <= 7; factor++)
            while (rest % factor == 0) rest /= factor;
        if (rest == 1) return side;
    }
}

typedef struct {
    double least, most; /* of |w| */
} w_range;

/* Fills in all that follows from the oversampling, but the window's taps. */
static double count_planes(rille_geometry *g, w_range w, double oversampling, int support,
                           bool is_flat) {
    g->nu = grid_side(g->nx, oversampling), g->nv = grid_side(g->ny, oversampling);
    g->depth = is_flat ? 1 : support;
    g->density = is_flat ? 0 : 2 * oversampling * g->middle_drop;
    g->w_step = is_flat ? 0 : 1 / g->density;
    g->least_w = w.least;
    g->first_w = is_flat ? (w.least + w.most) / 2 : w.least - (0.5 * support - 1) * g->w_step;
    return floor((w.most - w.least) * g->density) + g->depth;
}

/* A finer grid needs a narrower kernel; this weighs the two. */
static rille_status choose_grid(rille_gridder *self, w_range w, double epsilon, rille_error *err) {
    const rille_gridding_kernels *costs = RILLE_KERNELS(gridding, self->context);
    rille_geometry *g = &self->geometry;
    const double flat_error = RILLE_PI * (w.most - w.least) * g->middle_drop;
    const bool is_flat = flat_error <= epsilon / 4;
    double least_seconds = INFINITY, best = 2;
    int best_support = 0;
    for (int sixteenths = 19; sixteenths <= 40; sixteenths++) {
        const double oversampling = sixteenths / 16.;
        const int support = rille_window_support(epsilon - (is_flat ? flat_error : 0), oversampling,
                                                 is_flat ? 2 : 3, g->is_double);
        const double seconds = count_planes(g, w, oversampling, support, is_flat) * g->nu * g->nv *
                                   costs->cell_seconds +
                               (double)self->samples * support * g->depth * costs->tap_seconds;
        if (support > 0 && seconds < least_seconds)
            least_seconds = seconds, best = oversampling, best_support = support;
    }
    const double planes = count_planes(g, w, best, best_support, is_flat);
    if (!(planes <= MOST_PLANES))
        return RILLE_INVALID(
            err,
            "w reaches %.3g wavelengths, which needs over %d planes for this field; "
            "image less of the sky, or fewer baselines",
            w.most, MOST_PLANES);
    self->planes = (int64_t)planes;
    g->last_start = self->planes - g->depth;
    g->window = rille_window_make(best_support, best, g->is_double);
    return RILLE_OK;
}

/* |w| of each sample, which is NaN for one that is left out. */
static rille_array *measure_w(rille_work *work, const rille_gridder *self,
                              const rille_array *used) {
    rille_term uvw[] = {{"u"}, {"v"}, {"w"}};
    for (int axis = 0; axis < 3; axis++)
        uvw[axis].array = rille_work_part(work, self->uvw, 1, axis, 1);
    return RILLE_EVALUATE(
        work, "where(used * f > 0 && (abs(u) + abs(v) + abs(w)) * f < huge, abs(w) * (f / c), nan)",
        uvw[0], uvw[1], uvw[2], {"f", self->frequency}, {"used", used, 1},
        {"c", .number = RILLE_LIGHT_SPEED}, {"nan", .number = NAN}, {"huge", .number = 1e30});
}

static double find_extreme(rille_work *work, const rille_array *sizes, rille_reduction which) {
    const rille_reduce_opts of_used = {3, .skip_nan = true};
    return rille_work_item(work, RILLE_STEP(work, rille_array_reduce, sizes, which, &of_used), 0);
}

static rille_status sort_samples(rille_gridder *self, const rille_array *sizes, rille_error *err) {
    RILLE_OWNED rille_array *keys = NULL;
    const int64_t starts = self->geometry.last_start + 2;
    RILLE_TRY(rille_array_create(self->context, RILLE_INT64, RILLE_SHAPE(sizes->size), &keys, err));
    const rille_sample_key_job keying = {self->geometry, (const double *)sizes->data,
                                         (int64_t *)keys->data};
    RILLE_TRY(RILLE_RUN(gridding, self->context, err, key_sample, &keying, keys->size));
    RILLE_TRY(rille_array_argsort(keys, 0, &self->order, err));
    RILLE_TRY(rille_array_create(self->context, RILLE_UINT8,
                                 RILLE_SHAPE(starts, sizeof(rille_plane_start)), &self->starts,
                                 err));
    const rille_start_job finding = {keying.keys, (const int64_t *)self->order->data, keys->size,
                                     (rille_plane_start *)self->starts->data};
    RILLE_TRY(RILLE_RUN(gridding, self->context, err, find_start, &finding, starts));
    rille_context *host;
    RILLE_TRY(rille_context_shared("cpu", &host, err));
    return rille_array_move(&self->starts, host, err);
}

static rille_status correct_axis(const rille_gridder *self, int32_t pixels, int32_t cells,
                                 rille_array **out, rille_error *err) {
    RILLE_TRY(rille_array_create_host(RILLE_FLOAT64, RILLE_SHAPE(pixels), out, err));
    for (int32_t k = 0; k < pixels; k++) {
        const int32_t offset = k - pixels / 2;
        ((double *)(*out)->data)[k] =
            (offset % 2 ? -1 : 1) /
            rille_window_transform(&self->geometry.window, (double)offset / cells);
    }
    return rille_array_move(out, self->context, err);
}

static rille_status prepare_pixels(rille_gridder *self, rille_dtype dtype, rille_error *err) {
    RILLE_OWNED rille_array *along_x = NULL, *along_y = NULL;
    const rille_geometry *g = &self->geometry;
    RILLE_TRY(correct_axis(self, g->nx, g->nu, &along_x, err));
    RILLE_TRY(correct_axis(self, g->ny, g->nv, &along_y, err));
    RILLE_TRY(rille_array_create(self->context, RILLE_FLOAT64, RILLE_SHAPE(g->nx, g->ny),
                                 &self->drops, err));
    RILLE_TRY(
        rille_array_create(self->context, dtype, self->drops->shape, &self->corrections, err));
    const rille_pixel_job job = {*g, (const double *)along_x->data, (const double *)along_y->data,
                                 (double *)self->drops->data, self->corrections->data};
    return RILLE_RUN(gridding, self->context, err, prepare_pixel, &job, self->drops->size);
}

static int64_t choose_group(const rille_gridder *self, const rille_gridder_opts *opts) {
    const int64_t usual = rille_smaller(rille_context_is_host(self->context) ? CPU_PLANE_BYTES
                                                                             : GPU_PLANE_BYTES,
                                        rille_context_memory(self->context, false).limit / 4),
                  each =
                      2LL * self->geometry.nu * self->geometry.nv * rille_dtype_size(opts->dtype),
                  most = rille_larger(1, (opts->memory ? opts->memory : usual) / each);
    return rille_parts(self->planes, rille_parts(self->planes, most));
}

static rille_geometry start_geometry(const rille_gridder *self, const rille_gridder_opts *opts) {
    const int32_t ny = (int32_t)opts->size[0], nx = (int32_t)opts->size[1], left = nx / 2,
                  below = ny / 2;
    const double l = left * opts->pixel[1], m = below * opts->pixel[0];
    return (rille_geometry){(const double *)self->uvw->data,
                            (const double *)self->frequency->data,
                            self->frequency->size,
                            nx,
                            ny,
                            .pixel_x = opts->pixel[1],
                            .pixel_y = opts->pixel[0],
                            .middle_drop = rille_drop(fmin(l * l + m * m, 1)) / 2,
                            .is_double = opts->dtype == RILLE_FLOAT64};
}

static rille_status plan(rille_gridder *self, const rille_array *used,
                         const rille_gridder_opts *opts, rille_error *err) {
    RILLE_WORK(work, self->context, err);
    w_range range = {0, 0};
    self->geometry = start_geometry(self, opts);
    const rille_array *sizes = measure_w(work, self, used);
    const double count = RILLE_SUM_OF(work, "isfinite(w)", {"w", sizes});
    if (count > 0)
        range = (w_range){find_extreme(work, sizes, RILLE_REDUCE_MIN),
                          find_extreme(work, sizes, RILLE_REDUCE_MAX)};
    RILLE_TRY(rille_work_status(work));
    self->samples = (int64_t)count;
    RILLE_TRY(choose_grid(self, range, opts->epsilon, err));
    self->group = choose_group(self, opts);
    RILLE_TRY(prepare_pixels(self, opts->dtype, err));
    return sort_samples(self, sizes, err);
}

static rille_status copy_baselines(rille_gridder *self, const rille_array *uvw,
                                   const rille_array *frequency, const rille_array *used,
                                   rille_error *err) {
    if (uvw->shape.rank != 2 || uvw->shape.length[1] != 3 || frequency->shape.rank != 1 ||
        (used &&
         !rille_shape_equal(used->shape, RILLE_SHAPE(uvw->shape.length[0], frequency->size))))
        return RILLE_INVALID(
            err, "a gridder needs uvw [row, 3], frequency [channel] and used [row, channel]");
    RILLE_TRY(rille_array_check_device(frequency, self->context, err));
    RILLE_TRY(rille_array_copy(uvw, RILLE_FLOAT64, &self->uvw, err));
    return rille_array_copy(frequency, RILLE_FLOAT64, &self->frequency, err);
}

rille_status rille_gridder_open(const rille_array *uvw, const rille_array *frequency,
                                const rille_array *used, const rille_gridder_opts *opts,
                                rille_gridder **out, rille_error *err) {
    rille_gridder *self;
    RILLE_TRY(check_options(opts, err));
    RILLE_TRY(RILLE_ALLOCATE(1, &self, err));
    self->context = rille_context_retain(uvw->context);
    rille_status status = copy_baselines(self, uvw, frequency, used, err);
    if (status == RILLE_OK) status = plan(self, used, opts, err);
    if (status == RILLE_OK) *out = self;
    if (status != RILLE_OK) rille_gridder_destroy(self);
    return status;
}

rille_status rille_gridder_create(const rille_array *uvw, const rille_array *frequency,
                                  const rille_array *used, const rille_options *options,
                                  rille_gridder **out, rille_error *err) {
    rille_imaging_settings settings;
    rille_gridder_opts opts;
    RILLE_TRY(rille_imaging_settings_read("GridderOptions", options, &settings, err));
    RILLE_TRY(rille_imaging_size(&settings, opts.size, err));
    RILLE_TRY(rille_imaging_gridding(&settings, options, RILLE_COMPLEX128, &opts, err));
    return rille_gridder_open(uvw, frequency, used, &opts, out, err);
}

void rille_gridder_destroy(rille_gridder *gridder) {
    if (!gridder) return;
    RILLE_RELEASE(gridder->uvw, gridder->frequency, gridder->order, gridder->drops,
                  gridder->corrections, gridder->starts);
    rille_context_release(gridder->context);
    free(gridder);
}

rille_gridder_plan rille_gridder_describe(const rille_gridder *gridder) {
    const rille_geometry *g = &gridder->geometry;
    return (rille_gridder_plan){
        gridder->samples, gridder->planes, {g->nv, g->nu}, g->window.support};
}
