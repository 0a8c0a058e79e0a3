// DiFfRG's present GPU method: one kernel writes every node of a batch to a buffer, and another
// sums each integral. `baseline_thermal NAME` prints "NAME two-pass SECONDS". The largest batch
// counts its kernels alone, and the others go from host to host. The workload is
// scripts/bench/thermal.lua's. The results must be within 1e-10 of the closed form of the sum.
#include "harness.cuh"
#include "rille/rille.h"
#include <cmath>
#include <cstring>

constexpr int radial_nodes = 64, frequencies = 32, nodes = radial_nodes * frequencies,
              threads = 256;

// Node i of Gauss and Legendre's rule on [0, end], by Newton's method on the polynomial.
static void legendre_node(int i, double end, double *node, double *weight) {
    constexpr int n = radial_nodes;
    double x = -cos(M_PI * (i + 0.75) / (n + 0.5)), slope = 0;
    for (int step = 0; step < 8; step++) {
        slope = n * (x * std::legendre(n, x) - std::legendre(n - 1, x)) / (x * x - 1);
        x -= std::legendre(n, x) / slope;
    }
    *node = end * (1 + x) / 2;
    *weight = end / ((1 - x * x) * slope * slope);
}

struct setting {
    double k, temperature, mu;
};
struct masses {
    double pion, sigma, quark;
};
struct rules {
    double q[radial_nodes], measure[radial_nodes], q0[frequencies], weight[frequencies];
};

static __device__ double integrand(double q, double q0, setting s, masses m) {
    const double x = q * q / (s.k * s.k);
    double exponent = 0, slope = 0;
    for (int n = 8; n > 0; n--) exponent = (exponent + 1.0 / n) * x, slope = (slope + 1) * x;
    const double regulator = s.k * s.k * exp(-exponent), momentum = q * q + regulator,
                 shifted = q0 + M_PI * s.temperature,
                 re = shifted * shifted - s.mu * s.mu + (momentum + m.quark),
                 im = 2 * shifted * s.mu;
    return 2 * regulator * (1 + slope) *
           (1.5 / (q0 * q0 + (momentum + m.pion)) + 0.5 / (q0 * q0 + (momentum + m.sigma)) -
            12 * re / (re * re + im * im));
}

static __global__ void write_nodes(double *buffer, const rules *r, setting s, const masses *items) {
    const int64_t at = int64_t(blockIdx.x) * threads + threadIdx.x;
    const int i = at % radial_nodes, j = at % nodes / radial_nodes;
    const masses m = items[at / nodes];
    double sum =
        r->weight[j] * (integrand(r->q[i], r->q0[j], s, m) + integrand(r->q[i], -r->q0[j], s, m));
    if (j == 0) sum += s.temperature * integrand(r->q[i], 0, s, m);
    buffer[at] = r->measure[i] * sum;
}

static __global__ void add_nodes(double *results, const double *buffer) {
    __shared__ double of_warp[threads / 32];
    double sum = 0;
    for (int k = threadIdx.x; k < nodes; k += threads)
        sum += buffer[int64_t(blockIdx.x) * nodes + k];
    for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_xor_sync(~0u, sum, apart);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int k = 1; k < threads / 32; k++) sum += of_warp[k];
    results[blockIdx.x] = sum;
}

static rules *make_rules(setting s) {
    rules own, *shared;
    rille_array *table;
    rille_error err;
    rille_options *options;
    CHECK(rille_options_create("thermal", &options, &err));
    CHECK(rille_options_set_number(options, "frequencies", frequencies, &err));
    CHECK(rille_options_set_number(options, "T", s.temperature, &err));
    CHECK(rille_matsubara_rule(options, &table, &err));
    rille_options_destroy(options);
    const double *rows = static_cast<const double *>(rille_array_data(table));
    for (int j = 0; j < frequencies; j++) own.q0[j] = rows[2 * j], own.weight[j] = rows[2 * j + 1];
    for (int i = 0; i < radial_nodes; i++) {
        legendre_node(i, s.k * sqrt(2), &own.q[i], &own.measure[i]);
        own.measure[i] *= own.q[i] * own.q[i] / (2 * M_PI * M_PI);
    }
    CHECK(cudaMalloc(&shared, sizeof own));
    CHECK(cudaMemcpy(shared, &own, sizeof own, cudaMemcpyHostToDevice));
    return shared;
}

// The sum over frequencies in closed form, and Simpson's rule in q. It shares no rule with the
// kernels. The integrand is 0 at q = 0, and below 1e-30 at the other end.
static double exact_integral(setting s, masses m) {
    constexpr int steps = 4000;
    const double step = s.k * sqrt(2) / steps;
    const auto filled = [&](double energy) { return tanh(energy / (2 * s.temperature)); };
    double total = 0;
    for (int i = 1; i < steps; i++) {
        const double q = i * step, x = q * q / (s.k * s.k);
        double exponent = 0, slope = 0;
        for (int n = 1; n <= 8; n++) exponent += pow(x, n) / n, slope += pow(x, n);
        const double regulator = s.k * s.k * exp(-exponent), momentum = q * q + regulator,
                     pion = sqrt(momentum + m.pion), sigma = sqrt(momentum + m.sigma),
                     quark = sqrt(momentum + m.quark);
        const double sum = 0.75 / (pion * filled(pion)) + 0.25 / (sigma * filled(sigma)) -
                           3 * (filled(quark - s.mu) + filled(quark + s.mu)) / quark;
        total += (i % 2 ? 4 : 2) * q * q * 2 * regulator * (1 + slope) * sum;
    }
    return total * step / 3 / (2 * M_PI * M_PI);
}

// About 256 results are compared, from the last one down.
static void check_results(setting s, const masses *items, const std::vector<double> &results) {
    require_finite(results);
    const int count = int(results.size());
    for (int k = count - 1; k >= 0; k -= count / 256 | 1)
        require_within("an integral", fabs(results[k] / exact_integral(s, items[k]) - 1), 1e-10);
}

int main(int words, char **word) {
    if (words != 2) return fputs("usage: baseline_thermal NAME\n", stderr), 2;
    const int count = strstr(word[1], "65536") ? 65536
                      : strstr(word[1], "256") ? 256
                                               : 1,
              calls = count > 256 ? 20 : 2000;
    const setting s = {0.42, 0.025, 0.1};
    const rules *shared = make_rules(s);
    masses *items, *host_items;
    double *buffer, *results, *host_results;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&buffer, sizeof(double) * nodes * count));
    CHECK(cudaMalloc(&results, sizeof(double) * count));
    CHECK(cudaMalloc(&items, sizeof(masses) * count));
    CHECK(cudaMallocHost(&host_results, sizeof(double) * count));
    CHECK(cudaMallocHost(&host_items, sizeof(masses) * count));
    for (int k = 0; k < count; k++) {
        const double square = pow(0.15 * (k + 0.5) / count, 2);
        host_items[k] = {20 * square - 0.05, 60 * square - 0.05, 3.2 * 3.2 * square};
    }
    const auto call = [&](bool copies) {
        if (copies)
            CHECK(cudaMemcpyAsync(items, host_items, sizeof(masses) * count, cudaMemcpyHostToDevice,
                                  stream));
        write_nodes<<<count *(nodes / threads), threads, 0, stream>>>(buffer, shared, s, items);
        add_nodes<<<count, threads, 0, stream>>>(results, buffer);
        if (!copies) return;
        CHECK(cudaMemcpyAsync(host_results, results, sizeof(double) * count, cudaMemcpyDeviceToHost,
                              stream));
        CHECK(cudaStreamSynchronize(stream));
    };
    call(true);
    const double seconds = median_seconds([&] {
        for (int k = 0; k < calls; k++) call(count <= 256);
    });
    check_results(s, host_items, download<double>(results, count));
    printf("%s two-pass %.6g\n", word[1], seconds / calls);
}
