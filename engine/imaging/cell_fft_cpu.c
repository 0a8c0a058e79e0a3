/* From a snapshot's waves to its pixels on the CPU; see cell.h, and cell_fft_kernel.cuh for the
 * method. Here the lanes of a vector hold neighbouring residues of y, so that all arithmetic is
 * that of a scalar FFT. A pass makes the rows of one vector of residues, within the L2 cache. */
#include "imaging/snapshot.h"
#include <omp.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { VECTOR_BYTES = 64 };      /* of the real parts, and again of the imaginary */
enum { PASS_BYTES = 640 << 10 }; /* what stays in the L2 cache */
enum { NEAR_VECTORS = 192 };     /* and in the L1 cache */
enum {
    MOST_RADIX = 8,
    LAST_RADIX = 16,
    MOST_STAGES = 15
}; /* a last stage has no twiddles to hold */
enum { COLUMNS_TOGETHER = 8, PHASE_STEP = 32, MOST_IMAGES = 16 /* in a task */ };

/* The first step of a transform of this length. It leaves `radix` shorter ones, in place. */
typedef struct {
    int length, radix;
    const void *twiddles; /* [k][p] is exp(2 pi i k p / length), for output p of butterfly k */
} stage;

typedef struct {
    stage stages[MOST_STAGES + 1]; /* the last has a length of 1 */
    const int *places;             /* where each output ends */
} axis;

typedef struct {
    const rille_cell_fft_job *job;
    axis down, across;
    const void *roots; /* exp(2 pi i k / ny) */
    const int *folded; /* each row modulo the length of `down` */
    int ny, residues;
} plan;

/* A thread's vectors for one pass. */
typedef struct {
    void *phases;  /* [ny] */
    void *columns; /* [COLUMNS_TOGETHER][rows] and one more; zeros between uses */
    void *pairs;   /* [(rows + 1) / 2][nx + 1] */
    void *pixels;  /* [lanes][nx], of real numbers */
    int lanes;     /* that hold a residue */
} workspace;

/* That of the first stage; 1 if the length has a prime factor above MOST_RADIX. */
static int radix_of(int length) {
    int radix = length == LAST_RADIX ? length : MOST_RADIX;
    while (length % radix != 0) radix--;
    return radix;
}

static bool is_smooth(int length) {
    while (radix_of(length) > 1) length /= radix_of(length);
    return length == 1;
}

#define INLINED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

/* Writes a whole cache line past the caches, so that it need not be read first. */
INLINED void stream_line(void *to, const void *from) {
#ifdef __SSE2__
    UNROLLED for (int k = 0; k < VECTOR_BYTES / 16; k++)
        _mm_stream_si128((__m128i *)to + k, _mm_loadu_si128((const __m128i *)from + k));
#else
    memcpy(to, from, VECTOR_BYTES);
#endif
}

static void stream(char *to, const char *from, int64_t bytes) {
    int64_t done = rille_smaller(bytes, (int64_t)(-(uintptr_t)to % VECTOR_BYTES));
    memcpy(to, from, done);
    for (; done + VECTOR_BYTES <= bytes; done += VECTOR_BYTES) stream_line(to + done, from + done);
    memcpy(to + done, from + done, bytes - done);
}

static void finish_streams(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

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
        if (pairs > 1 && pairs * fft->nx * 2 * VECTOR_BYTES > PASS_BYTES) break;
        if (fft->ny % rows == 0 && is_smooth(rows) && cost < least) least = cost, fft->rows = rows;
    }
}

static void store_root(const rille_cell_fft *fft, void *roots, int at, int k, int length) {
    rille_z_store(roots, fft->is_double, at, rille_z_polar(2 * RILLE_PI * k / length));
}

/* It takes up to 2 * length twiddles. Output k is listed as places[(k + shift) % length]. */
static axis make_axis(const rille_cell_fft *fft, int length, int shift, rille_complex128 *twiddles,
                      int *places) {
    axis made = {{{length}}, places};
    for (stage *now = made.stages; now->length > 1; twiddles += now++->length) {
        now->radix = radix_of(now->length), now->twiddles = twiddles;
        now[1].length = now->length / now->radix;
        for (int k = 0; k < now->length; k++)
            store_root(fft, twiddles, k, k / now->radix * (k % now->radix), now->length);
    }
    for (int k = 0; k < length; k++) {
        int place = 0, digits = k;
        for (const stage *now = made.stages; now->length > 1; digits /= now++->radix)
            place += digits % now->radix * now[1].length;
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
        finish_streams();
    }
}

rille_status rille_cell_fft_run_cpu(rille_context *context, const rille_cell_fft *fft,
                                    const rille_cell_fft_job *job, int64_t images,
                                    rille_error *err) {
    const int ny = (int)fft->ny, nx = (int)fft->nx, rows = (int)fft->rows;
    const int64_t vectors =
        ny + rows * COLUMNS_TOGETHER + 1 + (int64_t)(rows + 1) / 2 * (nx + 1) + (nx + 1) / 2;
    const int64_t threads =
        images * ny * nx < 1 << 16
            ? 1
            : rille_smaller(omp_get_max_threads(), images * passes_of(fft, rows));
    RILLE_SCRATCH rille_complex128 *roots = NULL;
    RILLE_SCRATCH int *places = NULL;
    RILLE_OWNED rille_array *room = NULL;
    RILLE_TRY(RILLE_ALLOCATE(ny + 2 * (rows + nx), &roots, err));
    RILLE_TRY(RILLE_ALLOCATE(ny + nx + rows, &places, err));
    RILLE_TRY(rille_array_create_host(RILLE_UINT8, RILLE_SHAPE(threads, vectors * 2 * VECTOR_BYTES),
                                      &room, err));
    for (int row = 0; row < ny; row++) {
        store_root(fft, roots, row, row, ny);
        places[row] = row % rows;
    }
    const plan all = {job,
                      make_axis(fft, rows, 0, roots + ny, places + ny),
                      make_axis(fft, nx, nx / 2, roots + ny + 2 * fft->rows, places + ny + rows),
                      roots,
                      places,
                      ny,
                      ny / rows};
    run_tasks(context, fft, &all, images, room);
    return rille_interrupt_check(context, err);
}
