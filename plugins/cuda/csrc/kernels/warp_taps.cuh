// The weights of a warp's taps, and the samples under them.
#pragma once

#include "warp_positions.cuh"

namespace fastresample {

// Weights are normalised after they are summed, so a constant factor is left out.
INLINE double filter_at(const Warping& warp, double signed_distance) {
    const double distance = fabs(signed_distance), a = warp.sharpness, radius = 0.5 * warp.taps;
    if (warp.taps == 1) return 1;
    if (distance >= radius) return 0;
    if (warp.filter != B_SPLINE && distance == floor(distance)) return distance == 0;
    if (warp.filter == LANCZOS) {
        const double pi = 3.141592653589793;
        if (distance < 1e-20) return 1;
        return radius * sinpi(distance) * sinpi(distance / radius) / (pi * pi * distance * distance);
    }
    if (warp.filter == CUBIC) {
        if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
        return a * (distance - 1) * (distance - 2) * (distance - 2);
    }
    // A B-spline is a sum of truncated powers.
    double total = 0, binomial = 1;
    ROLLED for (int j = 0; radius - j > distance; ++j) {
        double power = binomial;
        ROLLED for (int k = 1; k < warp.taps; ++k) power *= radius - j - distance;
        total += power;
        binomial *= double(j - warp.taps) / (j + 1);
    }
    return total;
}

// The slope of a linear or cubic filter against the position. At a kink it is the slope towards later samples.
INLINE double slope_at(const Warping& warp, double signed_distance) {
    const double distance = fabs(signed_distance), a = warp.sharpness, sign = signed_distance > 0 ? 1 : -1;
    if (warp.taps == 2) return signed_distance > 1 || signed_distance <= -1 ? 0 : sign;
    if (distance < 1) return sign * distance * (2 * (a + 3) - 3 * (a + 2) * distance);
    return distance < 2 ? sign * a * (2 - distance) * (3 * distance - 4) : 0;
}

// The index that a border gives to any other. Where the border has no samples, it stays outside.
INLINE int64_t fold(const WarpedAxis& axis, int64_t index) {
    if (axis.border >= CONSTANT || (index >= 0 && index < axis.n)) return index;
    if (axis.border == EDGE) return index < 0 ? 0 : axis.n - 1;
    const int64_t period = axis.border == WRAP ? axis.n : max(2 * (axis.n - (axis.border == REFLECT)), int64_t(1));
    index = (index % period + period) % period;
    return index < axis.n ? index : period - index - (axis.border == SYMMETRIC);
}

struct Tap {
    double weight;
    double distances[MOST_WARPED];  // Where the filter is evaluated, on each axis.
    int64_t offset;                 // In bytes, from the start of the plane.
    bool is_fill;
};

// Calls `use` with each tap, except those that a border of None drops. The last axis is the innermost.
template <class Use>
INLINE void for_each_tap(const Warping& warp, const TapBox& taps, Use use) {
    int steps[MOST_WARPED] = {}, carried = 0;
    ROLLED while (carried >= 0) {
        Tap tap = {1};
        bool is_dropped = false;
        ROLLED for (int k = 0; k < warp.rank; ++k) {
            const WarpedAxis& axis = warp.axes[k];
            const WarpDimension& dimension = warp.dimensions[axis.axis];
            const int64_t index = fold(axis, taps.first[k] + steps[k]);
            if (index < 0 || index >= axis.n) tap.is_fill = true, is_dropped |= axis.border == DROPPED;
            const int64_t held = min(max(index - axis.first_held, int64_t(0)), dimension.source_length - 1);
            tap.offset += held * dimension.source_stride;
            double distance = taps.is_widened ? 0 : taps.distances[k] + steps[k];
            ROLLED for (int j = 0; j < warp.rank && taps.is_widened; ++j) {
                distance += taps.inverse[k][j] * (taps.distances[j] + steps[j]);
            }
            tap.distances[k] = distance;
            tap.weight *= filter_at(warp, distance);
        }
        if (!is_dropped) use(tap);
        carried = warp.rank - 1;
        ROLLED while (carried >= 0 && ++steps[carried] == taps.counts[carried]) steps[carried--] = 0;
    }
}

// The slope of a tap's weight against one coordinate of the position, by the product rule.
INLINE double slope_of(const Warping& warp, const TapBox& taps, const Tap& tap, int axis) {
    double total = 0;
    ROLLED for (int i = 0; i < warp.rank; ++i) {
        double term = slope_at(warp, tap.distances[i]) * taps.inverse[i][axis];
        ROLLED for (int j = 0; j < warp.rank && term != 0; ++j) term *= j == i ? 1 : filter_at(warp, tap.distances[j]);
        total += term;
    }
    return total;
}

INLINE double value_at(int type, const char* address) {
    double value = 0;
    with_type<double>(type, [&](auto kind) { value = widen<double>(load<decltype(kind)>(address)); });
    return value;
}

// Calls `use` with each of this thread's outputs.
template <class Use>
INLINE void for_each_output(const Warping& warp, const Map& map, Use use) {
    const int64_t first = map.first_output + int64_t(blockIdx.x) * THREADS + threadIdx.x;
    ROLLED for (int64_t number = first; number < map.stop_output; number += int64_t(warp.blocks) * THREADS) {
        Output output = {};
        advance(warp, map, number, false, output);
        TapBox taps;
        const bool has_taps = find_taps(warp, map, output, taps);
        use(output, taps, has_taps);
    }
}

}  // namespace fastresample
