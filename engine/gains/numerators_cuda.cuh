// One item's part of its directions' numerators: c_d = b_d - sum over e != d of A_de u_e, where A
// and b are the sums of model times model and of model times data, and u the gain products.
#pragma once

#include "gains/launchers_cuda.cuh"

// The sums are too many for the cache, so they should not push out what is used again.
__device__ inline rille_complex64 read_once(const rille_complex64 *sum) {
    const float2 parts = __ldcs(reinterpret_cast<const float2 *>(sum));
    return {parts.x, parts.y};
}

// For `least` to `most` directions. Up to 32 of them stay in registers.
template <int least, int most>
struct item_numerators {
    static constexpr int unrolled = most <= 32 ? most : 1;
    rille_complex64 of[most];

    template <typename Body>
    __device__ static void for_directions(const rille_proposal_job &job, Body body) {
#pragma unroll unrolled
        for (int d = 0; d < most; d++)
            if (d < least || d < job.batch.plan.directions) body(d);
    }

    // `product_of` gives a direction's gain product, and serves if there is no centre.
    template <typename Product>
    __device__ item_numerators(const rille_proposal_job &job, rille_gains_cell cell, int32_t block,
                               int64_t item, bool is_centred, Product product_of) {
        rille_complex64 minus[most]; // less the gain products
        for_directions(
            job, [&](int d) { of[d] = read_once(job.sums.cross + d * job.sums.items + item); });
        if (is_centred)
            for_directions(job, [&](int d) {
                minus[d] = rille_c_negate(rille_gain_product(&job.batch, &job.solve, cell, block, d,
                                                             item % RILLE_CORRELATIONS, true));
                of[d] = rille_c_add_product(of[d], {job.sums.power[d * job.sums.items + item]},
                                            minus[d]);
            });
        else
            for_directions(job, [&](int d) { minus[d] = rille_c_negate(product_of(d)); });
        if (!rille_has_pairs(&job.sums, item)) // it reads its neighbour's, which must not count
            for_directions(job, [&](int d) { minus[d] = {}; });
        const rille_complex64 *pairs = rille_pairs_of(&job.batch, &job.sums, item, warp_lanes);
        for_directions(job, [&](int e) {
#pragma unroll unrolled
            for (int d = 0; d < (unrolled > 1 ? most : e); d++) {
                if (d >= e) continue;
                const rille_complex64 pair =
                    read_once(pairs + (rille_pair_count(e) + d) * warp_lanes);
                of[d] = rille_c_add_product(of[d], pair, minus[e]);
                of[e] = rille_c_add_product(of[e], rille_c_conjugate(pair), minus[d]);
            }
        });
    }
};
