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

template <int k, int n>
constexpr REAL sine = REAL(sine_of(k, n));
template <int k, int n>
constexpr REAL cosine = sine<4 * k + n, 4 * n>;

template <int k>
struct constant {
    static constexpr int value = k;
};

// Calls body(constant<k>()) for first <= k < end.
template <int first, int end, typename Body>
INLINE void each(Body body) {
    if constexpr (first < end) {
        body(constant<first>());
        each<first + 1, end>(body);
    }
}

template <int k, int n>
INLINE complex turned(complex a) {
    if constexpr (k == 0) return a;
    if constexpr (4 * k == n) return times_i(a);
    return a * complex{cosine<k, n>, sine<k, n>};
}

constexpr __device__ int least_factor(int n) {
    int factor = 2;
    while (n % factor != 0) factor++;
    return factor;
}

// Outputs k and n - k share their sums.
template <int n>
INLINE void transform_prime(complex *a) {
    complex sums[n / 2 + 1], differences[n / 2 + 1], first = a[0];
    for (int j = 1; j <= n / 2; j++) sums[j] = a[j] + a[n - j], differences[j] = a[j] - a[n - j];
    for (int j = 1; j <= n / 2; j++) a[0] = a[0] + sums[j];
    each<1, n / 2 + 1>([&](auto output) {
        constexpr int k = decltype(output)::value;
        complex even = first + cosine<k, n> * sums[1], odd = sine<k, n> * differences[1];
        each<2, n / 2 + 1>([&](auto input) {
            constexpr int j = decltype(input)::value;
            even = even + cosine<j * k, n> * sums[j], odd = odd + sine<j * k, n> * differences[j];
        });
        a[k] = even + times_i(odd), a[n - k] = even - times_i(odd);
    });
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
            each<0, rest>([&](auto place) {
                constexpr int q = decltype(place)::value;
                complex picked[radix];
                each<0, radix>([&](auto p) { picked[p.value] = a[p.value * rest + q]; });
                transform<radix>(picked);
                each<0, radix>([&](auto p) {
                    parts[p.value][q] = turned<decltype(p)::value * q, n>(picked[p.value]);
                });
            });
            each<0, radix>([&](auto p) {
                transform<rest>(parts[p.value]);
                each<0, rest>(
                    [&](auto q) { a[p.value + radix * q.value] = parts[p.value][q.value]; });
            });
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
#pragma unroll
    for (int p = 0; p < radix; p++) a[p] = first[p * stride];
    transform<radix>(a);
#pragma unroll
    for (int p = 0; p < radix; p++) first[p * stride] = rest > 1 && p > 0 ? a[p] * twiddles[p * rest] : a[p];
}
