/* The base for per-element code that compiles as C, as CUDA and under NVRTC, which has no libc. */
#ifndef RILLE_CORE_PORTABLE_H
#define RILLE_CORE_PORTABLE_H

#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define RILLE_ELEMENT static __device__ __forceinline__
#define RILLE_UNUSED
#define NAN __longlong_as_double(0x7FF8000000000000)
#define INFINITY __longlong_as_double(0x7FF0000000000000)
#else
#include <math.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#define RILLE_UNUSED __attribute__((unused))
#ifdef __CUDACC__
#define RILLE_ELEMENT static __host__ __device__ __forceinline__
#else
#define RILLE_ELEMENT static inline
#endif
/* A CPU function that is also compiled for wider vector instructions, of which the best is chosen
 * at run time. The choice is made before ThreadSanitizer has started, and would crash it.
 * RILLE_WITH_FMA is for loops that call fma() or fmaf(), and need no vectors of integers. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define RILLE_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#define RILLE_WITH_FMA __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define RILLE_VECTORISED
#define RILLE_WITH_FMA
#endif
#endif

#define RILLE_PI 3.14159265358979323846

#define RILLE_JOIN_(a, b, c) a##b##c
#define RILLE_JOIN(a, b, c) RILLE_JOIN_(a, b, c)

/* Aligned to their size, so that a GPU moves one in a single access. */
typedef struct {
    alignas(8) float re;
    float im;
} rille_complex64;

typedef struct {
    alignas(16) double re;
    double im;
} rille_complex128;

/* Written without the libc macros; subtraction turns only NaN and the infinities into NaN. */
RILLE_ELEMENT bool rille_is_finite(double x) { return x - x == 0; }

RILLE_ELEMENT int64_t rille_smaller(int64_t a, int64_t b) { return a < b ? a : b; }
RILLE_ELEMENT int64_t rille_larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* How many parts of `part` items cover `count` items. */
RILLE_ELEMENT int64_t rille_parts(int64_t count, int64_t part) { return (count + part - 1) / part; }

#endif
