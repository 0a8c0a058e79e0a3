// How an FFT in shared memory is cut into stages. The kernel and its launcher must agree.
#pragma once

struct fft_stages {
    int count, first_radix, last_radix, twiddles;
};

// As few stages as can be, and then as even.
constexpr fft_stages plan_stages(int length, int most_radix) {
    if (length <= most_radix) return {1, length, length, 0};
    fft_stages best = {};
    for (int radix = 2, least_cost = 1 << 30; radix <= most_radix; radix++) {
        if (length % radix != 0) continue;
        const fft_stages rest = plan_stages(length / radix, most_radix);
        const int cost = 1000 * rest.count + radix + rest.first_radix;
        if (cost > least_cost) continue;
        best = {rest.count + 1, radix, rest.last_radix, length + rest.twiddles};
        least_cost = cost;
    }
    return best;
}
