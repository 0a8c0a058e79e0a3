/* From a snapshot's waves to its pixels on the CPU; see cell.h, and cell_fft_kernel.cuh for the
 * method. Here the lanes of a vector hold neighbouring residues of y, so that all arithmetic is
 * that of a scalar FFT. A pass makes the rows of one vector of residues, within the L2 cache. */
#include "imaging/snapshot.h"
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>
static int knob(const char *name, int otherwise) {
    return getenv(name) ? atoi(getenv(name)) : otherwise;
}
static int MODE, PRE;
#include <stdio.h>
static _Thread_local uint64_t laps[4];
#define LAP(k)                                                                                     \
    {                                                                                              \
        uint64_t now = __builtin_ia32_rdtsc();                                                     \
        laps[k] += now - t;                                                                        \
        t = now;                                                                                   \
    }

enum { VECTOR_BYTES = 64, MOST_RADIX = 8, MOST_STAGES = 15, PHASE_STEP = 32 };
enum { PASS_BYTES = 640 << 10, NEAR_BYTES = 24 << 10 }; /* what stays in the L2 and the L1 cache */
enum { MOST_IMAGES = 16 };                              /* in a task */

/* The transform along one axis. Its stages work in place, and leave the outputs out of order. */
typedef struct {
    int length, radices[MOST_STAGES];
    int root_count;    /* a multiple of the length */
    const void *roots; /* exp(2 pi i k / root_count) */
    const int *places; /* of each output */
} axis;

typedef struct {
    const rille_cell_fft_job *job;
    axis down, across;
    const int *folded; /* each row modulo down.length */
    int ny, residues;
} plan;

/* That of the first stage; 1 if the length has a prime factor above MOST_RADIX. */
static int radix_of(int length) {
    int radix = length == 16 ? 4 : MOST_RADIX; /* rather than 8 and 2 */
    while (length % radix != 0) radix--;
    return radix;
}

static bool is_smooth(int length) {
    while (radix_of(length) > 1) length /= radix_of(length);
    return length == 1;
}

#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#define REAL float
#define COMPLEX rille_complex64
#define TYPED(name) name##_float
#include "imaging/cell_fft_template.h"

#define REAL double
#define COMPLEX rille_complex128
#define TYPED(name) name##_double
#include "imaging/cell_fft_template.h"

static int64_t lanes_of(const rille_cell_fft *fft) {
    return VECTOR_BYTES / (fft->is_double ? 8 : 4);
}

static int64_t passes_of(const rille_cell_fft *fft, int64_t rows) {
    return rille_parts(fft->ny / rows, lanes_of(fft));
}

/* Few passes go through the waves less often, but may leave lanes idle. The waves are taken to cost
 * as much as three pairs of rows. */
void rille_cell_fft_plan_cpu(RILLE_UNUSED const rille_context *context, rille_cell_fft *fft) {
    int64_t least = INT64_MAX;
    for (int rows = 1; is_smooth((int)fft->nx) && rows <= fft->ny; rows++) {
        const int64_t pairs = (rows + 1) / 2, cost = passes_of(fft, rows) * (pairs + 3);
        if (pairs > 1 && pairs * fft->nx * 2 * VECTOR_BYTES > knob("S_PASS", 640) << 10) break;
        if (fft->ny % rows == 0 && is_smooth(rows) && cost < least) least = cost, fft->rows = rows;
    }
}

/* Output k is put at places[(k + shift) % length]. */
static axis make_axis(const rille_cell_fft *fft, int length, int root_count, int shift, void *roots,
                      int *places) {
    axis made = {length, {0}, root_count, roots, places};
    for (int stage = 0, rest = length; rest > 1; stage++)
        rest /= made.radices[stage] = radix_of(rest);
    for (int k = 0; k < root_count; k++)
        rille_z_store(roots, fft->is_double, k, rille_z_polar(2 * RILLE_PI * k / root_count));
    for (int k = 0; k < length; k++) {
        int place = 0;
        for (int stage = 0, rest = length, digits = k; rest > 1; stage++) {
            rest /= made.radices[stage];
            place += digits % made.radices[stage] * rest;
            digits /= made.radices[stage];
        }
        places[(k + shift) % length] = place;
    }
    return made;
}

static void run_tasks(rille_context *context, const rille_cell_fft *fft, const plan *all,
                      int64_t images, const rille_array *room) {
    const int64_t threads = room->shape.length[0], passes = passes_of(fft, fft->rows);
    /* The images of a task share the phases of its pass. */
    const int64_t each = rille_smaller(MOST_IMAGES, rille_parts(images * passes, 8 * threads));
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t task = 0; task < rille_parts(images, each) * passes; task++) {
        const int64_t first = task / passes * each;
        if (rille_interrupt_pending(context)) continue;
        (fft->is_double ? make_pass_double : make_pass_float)(
            all, (int)(task % passes), first, rille_smaller(images, first + each),
            (char *)room->data + omp_get_thread_num() * room->shape.length[1]);
    }
}

rille_status rille_cell_fft_run_cpu(rille_context *context, const rille_cell_fft *fft,
                                    const rille_cell_fft_job *job, int64_t images,
                                    rille_error *err) {
    MODE = knob("S_OUT", 0);
    PRE = knob("S_PRE", 1);
    const int ny = (int)fft->ny, nx = (int)fft->nx, rows = (int)fft->rows;
    const int64_t vectors = ny + rows + 1 + (int64_t)(rows + 1) / 2 * (nx + 1);
    const int64_t threads =
        images * ny * nx < 1 << 16
            ? 1
            : rille_smaller(omp_get_max_threads(), images * passes_of(fft, rows));
    RILLE_SCRATCH rille_complex128 *roots = NULL;
    RILLE_SCRATCH int *places = NULL;
    RILLE_OWNED rille_array *room = NULL;
    RILLE_TRY(RILLE_ALLOCATE(ny + nx, &roots, err));
    RILLE_TRY(RILLE_ALLOCATE(ny + nx + rows, &places, err));
    RILLE_TRY(rille_array_create_host(RILLE_UINT8, RILLE_SHAPE(threads, vectors * 2 * VECTOR_BYTES),
                                      &room, err));
    for (int row = 0; row < ny; row++) places[row] = row % rows;
    const plan all = {job,
                      make_axis(fft, rows, ny, 0, roots, places + ny + nx),
                      make_axis(fft, nx, nx, nx / 2, roots + ny, places + ny),
                      places,
                      ny,
                      ny / rows};
    run_tasks(context, fft, &all, images, room);
    if (knob("S_LAPS", 0)) {
        double k = 1e-3 * threads / images;
        printf("   kticks phases %.1f columns %.1f rows %.1f write %.1f\n", laps[0] * k,
               laps[1] * k, laps[2] * k, laps[3] * k);
    }
    memset(laps, 0, sizeof laps);
    return rille_interrupt_check(context, err);
}
