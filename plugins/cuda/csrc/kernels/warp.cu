// Plain kernels for warps and their gradients. A thread takes one output at a time, and works in float64.
#include "warp_taps.cuh"

namespace fastresample {
namespace {

constexpr double TIE = 1e-6;
// An accumulator's exponent is positive once it has a term, and NOT_FINITE if any term is infinite or NaN.
constexpr int EXPONENT_BIAS = 2048, NOT_FINITE = 1 << 20;

INLINE void copy_item(const Warping& warp, const char* item, char* target) {
    ROLLED for (int k = 0; k < warp.item_size; ++k) target[k] = item[k];
}

INLINE void write_value(const Warping& warp, double value, char* target) {
    Pack<double, 1> values = {value};
    round_to(values, warp.format, warp.rounding);
    with_type<double>(warp.format.type, [&](auto kind) { store(target, narrow<decltype(kind)>(values[0])); });
}

// The rules for nodata compare values in the plan's working type.
INLINE double as_working(const Warping& warp, double value) { return warp.is_double ? value : float(value); }

INLINE bool is_missing(const Warping& warp, const char* item, double value) {
    if (!warp.skips_samples) return false;
    if (warp.nodata.integer) return load<uint64_t>(item) == warp.nodata.integer;
    return warp.nodata.value == warp.nodata.value ? value == as_working(warp, warp.nodata.value) : value != value;
}

INLINE void write_sum(const Warping& warp, const TapBox& taps, int64_t channel, const char* fill, const char* plane,
                      char* target) {
    const WarpDimension& channels = warp.dimensions[max(warp.channel_axis, 0)];
    const int64_t to_alpha = warp.has_alpha ? channels.length - 1 - channel : 0;
    // `kept` is the sum of the weights once alpha has scaled them, or missing samples have lost theirs.
    double total = 0, weights = 0, kept = 0;
    for_each_tap(warp, taps, [&](const Tap& tap) {
        if (tap.weight == 0) return;
        const char* item = tap.is_fill ? fill : plane + tap.offset;
        const double value = value_at(warp.source_type, item);
        double weight = tap.weight;
        weights += weight;
        if (warp.has_nodata && (tap.is_fill || is_missing(warp, item, value))) return;
        const int64_t channel_stride = tap.is_fill ? warp.item_size : channels.source_stride;
        if (to_alpha) weight *= value_at(warp.source_type, item + to_alpha * channel_stride);
        kept += weight;
        if (weight != 0) total += weight * value;
    });
    double value = total / kept;
    if (to_alpha && !(kept / weights > warp.least_opacity)) value = 0;
    if (warp.has_nodata) {
        const NoData& nodata = warp.nodata;
        const double near = as_working(warp, value);
        if (!(kept / weights >= nodata.least)) {
            if (nodata.has_exact) return store(target, nodata.exact_bits);
            value = nodata.value;
        } else if (near >= as_working(warp, nodata.low) && near <= as_working(warp, nodata.high)) {
            value = near < as_working(warp, nodata.value) ? nodata.below : nodata.above;
        } else {
            value = near;
        }
    }
    write_value(warp, value, target);
}

// Keys of any integer type compare as its ids do.
INLINE uint64_t key_at(const Warping& warp, const char* item) {
    uint64_t key = 0;
    with_type<double>(warp.source_type, [&](auto kind) {
        using Id = decltype(kind);
        if constexpr (std::is_integral_v<Id>) key = uint64_t(load<Id>(item)) ^ uint64_t(std::is_signed_v<Id>) << 63;
    });
    return key;
}

// Each pass over the taps weighs one id and finds the next below it, so a vote needs no memory for a histogram.
INLINE const char* vote(const Warping& warp, const TapBox& taps, const char* fill, const char* plane) {
    const char *winner = fill, *candidate = nullptr;
    double most = 0;
    ROLLED do {
        const uint64_t own = candidate ? key_at(warp, candidate) : 0;
        const char* next = nullptr;
        uint64_t next_key = 0;
        double weight = 0, weights = 0;
        for_each_tap(warp, taps, [&](const Tap& tap) {
            if (tap.weight == 0) return;
            const char* item = tap.is_fill ? fill : plane + tap.offset;
            const uint64_t key = key_at(warp, item);
            weights += tap.weight;
            if (key == own) weight += tap.weight;
            if ((!candidate || key < own) && key >= next_key) next = item, next_key = key;
        });
        if (candidate && weight > most - TIE * weights) winner = candidate, most = fmax(most, weight);
        candidate = next;
    } while (candidate);
    return winner;
}

template <int MODE>
__global__ void __launch_bounds__(THREADS, 1)
    warp_all(const __grid_constant__ Warping warp, const __grid_constant__ Map map, const char* tables,
             const char* source, char* target) {
    for_each_output(warp, map, [&](const Output& output, const TapBox& taps, bool has_taps) {
        const char *fill = tables + warp.fill + output.channel * warp.item_size, *plane = source + output.source;
        char* result = target + output.result;
        if constexpr (MODE == WARP_SUM) {
            if (has_taps) write_sum(warp, taps, output.channel, fill, plane, result);
            else if (warp.source_type == warp.format.type) copy_item(warp, fill, result);
            else write_value(warp, value_at(warp.source_type, fill), result);
        } else if constexpr (MODE == WARP_VOTE) {
            copy_item(warp, has_taps ? vote(warp, taps, fill, plane) : fill, result);
        } else {
            const char* item = fill;
            if (has_taps) for_each_tap(warp, taps, [&](const Tap& tap) { item = plane + tap.offset; });
            copy_item(warp, item, result);
        }
    });
}

// The slope of one plane's normalised sum against one coordinate, by the quotient rule.
INLINE double slope_of_sum(const Warping& warp, const TapBox& taps, int axis, const char* fill, const char* plane) {
    // As in torch, a position that lies on an outer sample counts as clamped to it, also under a mirror.
    const auto& line = warp.axes[axis];
    if (warp.taps == 2 && !taps.is_widened && taps.distances[axis] == 0 && line.border <= REFLECT) {
        const int64_t sample = fold(line, taps.first[axis]);
        if (sample == 0 || sample == line.n - 1) return 0;
    }
    double total = 0, weights = 0, total_slope = 0, weights_slope = 0;
    for_each_tap(warp, taps, [&](const Tap& tap) {
        const double value = value_at(warp.source_type, tap.is_fill ? fill : plane + tap.offset);
        const double slope = slope_of(warp, taps, tap, axis);
        if (tap.weight != 0) total += tap.weight * value, weights += tap.weight;
        if (slope != 0) total_slope += slope * value, weights_slope += slope;
    });
    return (total_slope - (weights_slope != 0 ? total / weights * weights_slope : 0)) / weights;
}

__global__ void __launch_bounds__(THREADS, 1)
    differentiate(const __grid_constant__ Warping warp, const __grid_constant__ Map map, const char* tables,
                  const char* source, char* target) {
    for_each_output(warp, map, [&](const Output& output, const TapBox& taps, bool has_taps) {
        ROLLED for (int axis = 0; axis < warp.rank; ++axis) {
            double total = 0;
            ROLLED for (int64_t plane = 0; has_taps && warp.taps > 1 && plane < warp.planes; ++plane) {
                Output own = output;
                advance(warp, map, plane, true, own);
                const double gradient = value_at(warp.format.type, map.gradient + own.result);
                const char* fill = tables + warp.fill + own.channel * warp.item_size;
                if (gradient != 0) total += gradient * slope_of_sum(warp, taps, axis, fill, source + own.source);
            }
            write_value(warp, total, target + output.gradient + axis * warp.component_stride);
        }
    });
}

INLINE void accumulate(Accumulator& sample, Phase phase, double term) {
    const bool is_finite = fabs(term) < INFINITY;
    if (phase == MEASURE) {
        atomicMax(&sample.exponent, is_finite ? ilogb(term) + 1 + EXPONENT_BIAS : NOT_FINITE);
        atomicAdd(&sample.sum, 1ull);
    } else if (sample.exponent != NOT_FINITE) {
        atomicAdd(&sample.sum, (unsigned long long)llrint(ldexp(term, EXPONENT_BIAS - sample.exponent)));
    } else if (!is_finite) {
        // There is a bit for each sign of infinity. Both together mean NaN.
        atomicOr(&sample.sum, term > 0 ? 1ull : term < 0 ? 2ull : 3ull);
    }
}

// Shares each output's gradient among the samples under its taps.
__global__ void __launch_bounds__(THREADS, 1)
    scatter(const __grid_constant__ Warping warp, const __grid_constant__ Map map, Phase phase, const char* gradients,
            char* samples) {
    for_each_output(warp, map, [&](const Output& output, const TapBox& taps, bool has_taps) {
        const double gradient = value_at(warp.source_type, gradients + output.result);
        if (!has_taps || gradient == 0) return;
        double weights = 0;
        for_each_tap(warp, taps, [&](const Tap& tap) { weights += tap.weight; });
        for_each_tap(warp, taps, [&](const Tap& tap) {
            const double term = gradient * (tap.weight / weights);
            if (tap.is_fill || tap.weight == 0 || term == 0) return;
            accumulate(*reinterpret_cast<Accumulator*>(samples + output.source + tap.offset), phase, term);
        });
    });
}

__global__ void __launch_bounds__(THREADS, 1)
    update_accumulators(const __grid_constant__ Warping warp, Phase phase, Accumulator* samples, char* target) {
    const int64_t first = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    ROLLED for (int64_t number = first; number < warp.samples; number += int64_t(warp.blocks) * THREADS) {
        Accumulator& sample = samples[number];
        if (phase == CLEAR) {
            sample = {};
        } else if (phase == SCALE) {
            // The unit is the smallest at which this many of the largest term still fit in 62 bits.
            if (sample.sum && sample.exponent != NOT_FINITE) sample.exponent += ilogb(double(sample.sum)) + 1 - 62;
            sample.sum = 0;
        } else {
            int64_t offset = 0, rest = number;
            ROLLED for (int axis = warp.dimension_count - 1; axis >= 0; --axis) {
                offset += rest % warp.dimensions[axis].source_length * warp.dimensions[axis].gradient_stride;
                rest /= warp.dimensions[axis].source_length;
            }
            const double unbounded = sample.sum == 1 ? INFINITY : sample.sum == 2 ? -INFINITY : NAN;
            const double total = ldexp(double(int64_t(sample.sum)), sample.exponent - EXPONENT_BIAS);
            write_value(warp, sample.exponent == NOT_FINITE ? unbounded : total, target + offset);
        }
    }
}

}  // namespace

WarpFunction warp_kernel(int mode) {
    if (mode == POSITION_GRADIENT) return differentiate;
    return mode == WARP_SUM ? warp_all<WARP_SUM> : mode == WARP_VOTE ? warp_all<WARP_VOTE> : warp_all<WARP_COPY>;
}

ScatterFunction scatter_kernel() { return scatter; }

AccumulatorFunction accumulator_kernel() { return update_accumulators; }

}  // namespace fastresample
