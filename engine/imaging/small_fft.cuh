// Inverse FFTs in shared memory, for NVRTC. Their lengths are known when they are compiled. Each
// stage works in place and leaves its digit of the output's index in the wrong order; see
// place_of.
#pragma once

#include "core/portable.h"
#include "imaging/fft_stages.cuh"

struct alignas(2 * sizeof(REAL)) complex {
    REAL re, im;
};

#define INLINE static __device__ __forceinline__

INLINE complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
INLINE complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
INLINE complex operator*(REAL a, complex b) { return {a * b.re, a * b.im}; }
INLINE complex operator*(complex a, complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
INLINE complex add_product(complex sum, complex a, complex b) {
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}
INLINE complex times_i(complex a) { return {-a.im, a.re}; }
INLINE complex conjugate(complex a) { return {a.re, -a.im}; }

// exp(2 pi i k / n), for 0 <= k < n.
INLINE complex root(int k, int n) {
    complex found;
    sincospi(REAL(2 * k > n ? k - n : k) * REAL(2. / n), &found.im, &found.re);
    return found;
}

// sin(2 pi k / n), for the compiler.
constexpr __device__ double sine_of(int k, int n) {
    const double x = 2 * RILLE_PI * (2 * (k % n) > n ? k % n - n : k % n) / n;
    double term = x, sum = x;
    for (int j = 1; j < 16; j++) sum += term *= -x * x / (2 * j * (2 * j + 1));
    return sum;
}

// exp(2 pi i k / n) for each k. Once the loops are unrolled they are literals. Unrolling by
// templates instead would take longer to compile.
template <int n>
struct root_table {
    complex of[n];
    constexpr root_table() : of() {
        for (int k = 0; k < n; k++) of[k] = {REAL(sine_of(4 * k + n, 4 * n)), REAL(sine_of(k, n))};
    }
};
template <int n>
constexpr __device__ root_table<n> roots_of;

#define UNROLLED _Pragma("unroll")

constexpr __device__ int least_factor(int n) {
    int factor = 2;
    while (n % factor != 0) factor++;
    return factor;
}

// Outputs k and n - k share their sums.
template <int n>
INLINE void transform_prime(complex *a) {
    complex sums[n / 2 + 1], differences[n / 2 + 1], first = a[0];
    UNROLLED for (int j = 1; j <= n / 2; j++) {
        sums[j] = a[j] + a[n - j], differences[j] = a[j] - a[n - j];
        a[0] = a[0] + sums[j];
    }
    UNROLLED for (int k = 1; k <= n / 2; k++) {
        complex even = first + roots_of<n>.of[k].re * sums[1],
                odd = roots_of<n>.of[k].im * differences[1];
        UNROLLED for (int j = 2; j <= n / 2; j++) {
            const complex turn = roots_of<n>.of[j * k % n];
            even = even + turn.re * sums[j], odd = odd + turn.im * differences[j];
        }
        a[k] = even + times_i(odd), a[n - k] = even - times_i(odd);
    }
}

// In registers.
template <int n>
INLINE void transform(complex *a) {
    if constexpr (n == 2) {
        const complex difference = a[0] - a[1];
        a[0] = a[0] + a[1], a[1] = difference;
    } else if constexpr (n > 2) {
        constexpr int radix = n > 4 && n % 4 == 0 ? 4 : least_factor(n), rest = n / radix;
        if constexpr (rest == 1) {
            transform_prime<n>(a);
        } else {
            complex parts[radix][rest];
            UNROLLED for (int q = 0; q < rest; q++) {
                complex picked[radix];
                UNROLLED for (int p = 0; p < radix; p++) picked[p] = a[p * rest + q];
                transform<radix>(picked);
                UNROLLED for (int p = 0; p < radix; p++) parts[p][q] =
                    p * q == 0       ? picked[p]
                    : 4 * p * q == n ? times_i(picked[p])
                                     : picked[p] * roots_of<n>.of[p * q];
            }
            UNROLLED for (int p = 0; p < radix; p++) {
                transform<rest>(parts[p]);
                UNROLLED for (int q = 0; q < rest; q++) a[p + radix * q] = parts[p][q];
            }
        }
    }
}

// That of the first stage.
constexpr int radix_of(int length) { return plan_stages(length, MOST_RADIX).first_radix; }
constexpr int last_radix(int length) { return plan_stages(length, MOST_RADIX).last_radix; }

template <int length>
constexpr int twiddle_count = plan_stages(length, MOST_RADIX).twiddles;

template <int length>
INLINE void make_twiddles(complex *twiddles) {
    if constexpr (length > MOST_RADIX) {
        constexpr int rest = length / radix_of(length);
#pragma unroll 1
        for (int k = threadIdx.x; k < length; k += THREADS)
            twiddles[k] = root(k / rest * (k % rest), length);
        make_twiddles<rest>(twiddles + length);
    }
}

// Where an output lies after all the stages.
template <int length>
INLINE unsigned place_of(unsigned output) {
    if constexpr (length <= MOST_RADIX) {
        return output;
    } else {
        constexpr int radix = radix_of(length), rest = length / radix;
        return output % radix * rest + place_of<rest>(output / radix);
    }
}

// One butterfly, whose elements lie `stride` apart. The last stage has no twiddles.
template <int radix, int rest, int stride>
INLINE void butterfly(complex *first, const complex *twiddles) {
    complex a[radix];
    UNROLLED
    for (int p = 0; p < radix; p++) a[p] = first[p * stride];
    transform<radix>(a);
    UNROLLED
    for (int p = 0; p < radix; p++)
        first[p * stride] = rest > 1 && p > 0 ? a[p] * twiddles[p * rest] : a[p];
}
