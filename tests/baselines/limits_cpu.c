/* The limits of this machine's CPU, on all its threads: the bytes a second that it reads from
 * memory, and the operations a second of fused multiply-adds in each type. Each is the best of
 * several passes. It is compiled for the machine's own instructions. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __AVX512F__
enum { VECTOR_BYTES = 64 };
#else
enum { VECTOR_BYTES = 32 };
#endif
enum { CHAINS = 12, ROUNDS = 1 << 23, PASSES = 5, STREAMS = 4 };
enum { STREAM_VECTORS = (1 << 28) / VECTOR_BYTES }; /* 1 GiB in all, far more than any cache */

typedef float float32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double float64 __attribute__((vector_size(VECTOR_BYTES)));

static volatile float seed = 0.5F, kept; /* so that the compiler can foresee and drop nothing */
static float32 *memory;

static double read_memory(void) {
    float total = 0;
#pragma omp parallel reduction(+ : total)
    {
        float32 sums[STREAMS] = {0};
#pragma omp for schedule(static)
        for (long k = 0; k < STREAM_VECTORS; k++)
            for (long s = 0; s < STREAMS; s++) sums[s] += memory[s * STREAM_VECTORS + k];
        for (int s = 0; s < STREAMS; s++) total += sums[s][0];
    }
    kept = total;
    return (double)STREAMS * STREAM_VECTORS * VECTOR_BYTES;
}

/* Independent chains hide the latency of each step. */
#define MULTIPLY_ADD(type)                                                                         \
    static double multiply_add_##type(void) {                                                      \
        double total = 0;                                                                          \
        const type factor = (type){0} + seed;                                                      \
        _Pragma("omp parallel reduction(+ : total)") {                                             \
            type chains[CHAINS];                                                                   \
            for (int c = 0; c < CHAINS; c++) chains[c] = factor + (float)c;                        \
            for (int round = 0; round < ROUNDS; round++)                                           \
                for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * factor + factor;          \
            for (int c = 0; c < CHAINS; c++) total += chains[c][0];                                \
        }                                                                                          \
        kept = (float)total;                                                                       \
        return 2.0 * ROUNDS * CHAINS * VECTOR_BYTES / sizeof factor[0] * omp_get_max_threads();    \
    }
MULTIPLY_ADD(float32)
MULTIPLY_ADD(float64)

static void report(const char *name, double (*work)(void)) {
    double best = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        const double start = omp_get_wtime(), amount = work();
        best = fmax(best, amount / (omp_get_wtime() - start));
    }
    printf("%s %g\n", name, best);
}

int main(void) {
    memory = aligned_alloc(VECTOR_BYTES, sizeof *memory * STREAMS * STREAM_VECTORS);
    if (!memory) return 1;
#pragma omp parallel for schedule(static)
    for (long k = 0; k < STREAM_VECTORS; k++)
        for (long s = 0; s < STREAMS; s++) memory[s * STREAM_VECTORS + k] = (float32){0} + 1;
    report("bytes", read_memory);
    report("float32", multiply_add_float32);
    report("float64", multiply_add_float64);
    free(memory);
    return 0;
}
