// How an FFT in shared memory is cut into stages. The kernel and its launcher must agree.
#pragma once

struct fft_stages {
    int count, first_radix, last_radix, twiddles;
    int cost; // by which plans for one length are compared
};

// A stage before the rest. Fewer stages cost less, and so do more even ones.
constexpr fft_stages with_stage(int radix, int length, fft_stages rest) {
    return {rest.count + 1, radix, rest.last_radix, length + rest.twiddles,
            1000 * rest.count + radix + rest.first_radix};
}

constexpr fft_stages cheaper(fft_stages one, fft_stages other) {
    return one.cost < other.cost ? one : other;
}

// The cheapest plan whose first radix is `radix` or more. It has no loop and no local variable,
// because NVRTC 12.0 loses those in a constant expression that recurses.
constexpr fft_stages plan_stages(int length, int most_radix, int radix = 2) {
    if (length <= most_radix) return {1, length, length, 0, 0};
    if (radix > most_radix) return {0, 0, 0, 0, 1 << 30};
    if (length % radix != 0) return plan_stages(length, most_radix, radix + 1);
    return cheaper(with_stage(radix, length, plan_stages(length / radix, most_radix)),
                   plan_stages(length, most_radix, radix + 1));
}
