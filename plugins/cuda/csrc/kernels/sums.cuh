// The weighted sums, in the order and precision that fastresample.plan prescribes.
//
// Each sum has L lanes that share their weights. `fetch(k)` gives the lanes' samples for tap k.
#pragma once

#include "convert.cuh"

namespace fastresample {

template <int L, class Work, class Fetch, class Add>
INLINE Pack<Work, L> float_sum(const Tile& tile, const Pass& pass, const Taps& taps, Fetch fetch, Add add) {
    const Work* weights = tile.table<Work>(pass.weights) + taps.weight;
    Pack<Work, L> total;
    // Adding -0.0 changes nothing, so a sum without blocks is one long run.
    UNROLLED for (int i = 0; i < L; ++i) total[i] = pass.block ? Work(0.0) : Work(-0.0);
    const int block = pass.block ? pass.block : -1;
    int k = 0;
    do {
        Pack<Work, L> run = {};
        ROLLED for (int used = 0; STEADY(k < taps.count && used != block); ++k, weights += pass.weight_step) {
            const Work weight = load<Work>(weights);
            const Pack<Work, L> samples = fetch(k < taps.last ? k : taps.last);
            if (weight == 0) continue;
            UNROLLED for (int i = 0; i < L; ++i) run[i] = add(weight, samples[i], run[i]);
            ++used;
        }
        UNROLLED for (int i = 0; i < L; ++i) total[i] += run[i];
    } while (k < taps.count);
    return total;
}

// `Sum` is uint32_t, which wraps, or int64_t.
template <int L, class Sum, class Fetch>
INLINE Pack<int, L> fixed_sum(const Tile& tile, const Pass& pass, const Taps& taps, Fetch fetch) {
    constexpr bool is_wide = sizeof(Sum) == 8;
    const int* weights = tile.table<int>(pass.weights) + taps.weight;
    Sum total[L];
    UNROLLED for (int i = 0; i < L; ++i) total[i] = Sum(pass.bias);
    ROLLED for (int k = 0; STEADY(k < taps.count); ++k, weights += pass.weight_step) {
        const Sum weight = load<int>(weights);
        const Pack<int, L> samples = fetch(k < taps.last ? k : taps.last);
        UNROLLED for (int i = 0; i < L; ++i) total[i] += (weight * samples[i]) >> (is_wide ? pass.product_shift : 0);
    }
    Pack<int, L> result;
    UNROLLED for (int i = 0; i < L; ++i) {
        using Signed = std::make_signed_t<Sum>;
        result[i] = shift_and_clamp<Signed>(pass.wraps ? int(total[i]) : Signed(total[i]), pass);
    }
    return result;
}

// One pass, rounded to its result type. With SPECIALISED, each kind of sum gets a loop of its own.
template <int L, class Work, bool SPECIALISED, class Fetch>
INLINE Pack<Work, L> weigh(const Tile& tile, const Pass& pass, const Taps& taps, Fetch fetch) {
    if constexpr (is_fixed<Work>) {
        if (SPECIALISED && !pass.may_overflow && !pass.product_shift) {
            return fixed_sum<L, uint32_t>(tile, pass, taps, fetch);
        }
        return fixed_sum<L, int64_t>(tile, pass, taps, fetch);
    } else {
        const bool is_fused = tile.launch.summation == FUSED;
        const auto fused = [](Work w, Work x, Work sum) -> Work { return fma(w, x, sum); };
        const auto either = [&](Work w, Work x, Work sum) { return is_fused ? fused(w, x, sum) : w * x + sum; };
        Pack<Work, L> sums = SPECIALISED && is_fused ? float_sum<L, Work>(tile, pass, taps, fetch, fused)
                                                     : float_sum<L, Work>(tile, pass, taps, fetch, either);
        round_to(sums, pass.result, tile.launch.rounding);
        return sums;
    }
}

// Both passes as one sum, for JOINT and FILTER_2D. `fetch(j, k)` takes a tap of each.
template <int L, class Work, class Fetch>
INLINE Pack<Work, L> weigh_jointly(const Tile& tile, const Taps& outer, const Taps& inner, Fetch fetch) {
    const Pass* passes = tile.launch.passes;
    const Work* outer_weights = tile.table<Work>(passes[0].weights) + outer.weight;
    Pack<Work, L> total = {};
    ROLLED for (int j = 0; j < outer.count; ++j, outer_weights += passes[0].weight_step) {
        if (tile.launch.summation == FILTER_2D) {
            // The first pass's weights are the starts of the filter's rows.
            const Work* weights = outer_weights + inner.weight;
            ROLLED for (int k = 0; k < inner.count; ++k, weights += passes[1].weight_step) {
                const Pack<Work, L> samples = fetch(j, k);
                UNROLLED for (int i = 0; i < L; ++i) total[i] = fma(*weights, samples[i], total[i]);
            }
        } else if (*outer_weights != 0) {
            const Work* weights = tile.table<Work>(passes[1].weights) + inner.weight;
            ROLLED for (int k = 0; k < inner.count; ++k, weights += passes[1].weight_step) {
                const Pack<Work, L> samples = fetch(j, k);
                if (*weights == 0) continue;
                UNROLLED for (int i = 0; i < L; ++i) total[i] += (*outer_weights * *weights) * samples[i];
            }
        }
    }
    return total;
}

}  // namespace fastresample
