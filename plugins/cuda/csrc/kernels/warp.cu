// A plain kernel for warps. A thread takes one output at a time, and works in float64.
#include "convert.cuh"
#include "kernels.h"

namespace fastresample {

// Where an output lies on one axis: a sample, and how far past it.
struct Place {
    int32_t index;
    double fraction;
};

// The output's index on an axis.
INLINE int64_t index_on(const Warping& warp, int axis, int64_t output) {
    ROLLED for (int later = warp.dimension_count - 1; later > axis; --later) output /= warp.lengths[later];
    return output % warp.lengths[axis];
}

INLINE double times_row(const Warping& warp, const Map& map, int row, int64_t output) {
    double total = map.matrix[row][warp.rank];
    ROLLED for (int k = 0; k < warp.rank; ++k) {
        total += map.matrix[row][k] * double(warp.axes[k].start + index_on(warp, warp.axes[k].axis, output));
    }
    return total;
}

INLINE double position_on(const Warping& warp, const Map& map, int row, int64_t output) {
    if (warp.position_size) {
        const char* address = map.positions + row * map.strides[warp.rank];
        ROLLED for (int k = 0; k < warp.rank; ++k) {
            address += index_on(warp, warp.axes[k].axis, output) * map.strides[k];
        }
        return warp.position_size == 4 ? load<float>(address) : load<double>(address);
    }
    const double value = times_row(warp, map, row, output), divisor = times_row(warp, map, warp.rank, output);
    return warp.has_horizon && divisor <= 0 ? (value >= 0 ? 1e300 : -1e300) : value / divisor;
}

INLINE int64_t period_of(const WarpedAxis& axis) {
    return axis.border == WRAP ? axis.n : axis.border == SYMMETRIC ? 2 * axis.n : max(2 * axis.n - 2, int64_t(1));
}

// Brings any position to within reach of the source, unless the output is simply the fill.
INLINE bool settle(const Warping& warp, const WarpedAxis& axis, double position, Place& place) {
    const double last = double(axis.n - 1), reach = warp.taps + 1, slack = 1e-9;
    position -= double(axis.low);
    if (position != position || (axis.border != EDGE && fabs(position) > 0x1p39)) return false;
    if (warp.beyond && (position < -slack || position > last + slack)) return false;
    if (warp.taps == 1) position = floor(position + 0.5);
    if (axis.border == EDGE || axis.border == CONSTANT) position = fmin(fmax(position, -reach), last + reach);
    else position -= floor(position / double(period_of(axis))) * double(period_of(axis));
    position += 0.5 * (warp.taps % 2);
    place = {int32_t(floor(position)), position - floor(position)};
    return axis.border != CONSTANT || (place.index + warp.taps / 2 >= 0 && place.index - (warp.taps - 1) / 2 < axis.n);
}

// The index in the source array, or -1 for the fill.
INLINE int64_t sample_at(const WarpedAxis& axis, int64_t index) {
    if (axis.border == CONSTANT && (index < 0 || index >= axis.n)) return -1;
    if (axis.border != CONSTANT && axis.border != EDGE) {
        const int64_t period = period_of(axis);
        index = (index % period + period) % period;
        if (index >= axis.n) index = period - index - (axis.border == SYMMETRIC);
    }
    return min(max(index - axis.first_held, int64_t(0)), axis.held - 1);
}

INLINE double weight_of(const Warping& warp, double fraction, int tap) {
    const double distance = fabs(fraction - 0.5 * (warp.taps % 2) - (tap - (warp.taps - 1) / 2)), a = warp.sharpness;
    if (warp.taps == 1) return 1;
    if (warp.filter != B_SPLINE && distance == floor(distance)) return distance == 0;
    if (warp.filter == LANCZOS) {
        const double radius = warp.taps / 2, pi = 3.141592653589793;
        if (distance < 1e-20) return 1;
        return radius * sinpi(distance) * sinpi(distance / radius) / (pi * pi * distance * distance);
    }
    if (warp.filter == CUBIC) {
        if (distance < 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
        return a * (distance - 1) * (distance - 2) * (distance - 2);
    }
    // A sum of truncated powers, but for a constant factor.
    double total = 0, binomial = 1;
    ROLLED for (int j = 0; 0.5 * warp.taps - j > distance; ++j) {
        double power = binomial;
        ROLLED for (int k = 1; k < warp.taps; ++k) power *= 0.5 * warp.taps - j - distance;
        total += power;
        binomial *= double(j - warp.taps) / (j + 1);
    }
    return total;
}

INLINE double value_at(const Warping& warp, const char* address) {
    double value = 0;
    with_type<double>(warp.source_type, [&](auto kind) { value = widen<double>(load<decltype(kind)>(address)); });
    return value;
}

INLINE void write_output(const Warping& warp, const Map& map, const char* fill, const char* source, char* target,
                         int64_t output) {
    ROLLED for (int axis = 0; axis < warp.dimension_count; ++axis) {
        const int64_t index = index_on(warp, axis, output);
        bool is_warped = false;
        ROLLED for (int k = 0; k < warp.rank; ++k) is_warped |= warp.axes[k].axis == axis;
        target += index * warp.target_strides[axis];
        source += is_warped ? 0 : index * warp.source_strides[axis];
    }
    const int64_t channel = warp.channel_axis < 0 ? 0 : index_on(warp, warp.channel_axis, output);
    const int64_t to_opacity = warp.has_alpha ? warp.lengths[warp.channel_axis] - 1 - channel : 0;
    fill += channel * warp.item_size;

    Place places[MOST_WARPED] = {};
    bool is_placed = true;
    int count = 1;
    UNROLLED for (int k = 0; k < MOST_WARPED; ++k) {
        if (k >= warp.rank) continue;
        is_placed &= settle(warp, warp.axes[k], position_on(warp, map, k, output), places[k]);
        count *= warp.taps;
    }
    const char* item = fill;
    double total = 0, weights = 0, opacities = 0;
    ROLLED for (int tap = 0; is_placed && tap < count; ++tap) {
        double weight = 1;
        bool is_fill = false;
        int rest = tap;
        item = source;
        UNROLLED for (int k = 0; k < MOST_WARPED; ++k) {
            if (k >= warp.rank) continue;
            const int64_t first = int64_t(places[k].index) - (warp.taps - 1) / 2;
            const int64_t index = sample_at(warp.axes[k], first + rest % warp.taps);
            weight *= weight_of(warp, places[k].fraction, rest % warp.taps);
            item += index * warp.source_strides[warp.axes[k].axis];
            is_fill |= index < 0;
            rest /= warp.taps;
        }
        if (is_fill) item = fill;
        if (warp.copies || weight == 0) continue;
        weights += weight;
        if (to_opacity) {
            const int64_t step = is_fill ? warp.item_size : warp.source_strides[warp.channel_axis];
            weight *= value_at(warp, item + to_opacity * step);
            opacities += weight;
        }
        if (weight != 0) total += weight * value_at(warp, item);
    }
    if (warp.copies) {
        ROLLED for (int k = 0; k < warp.item_size; ++k) target[k] = item[k];
        return;
    }
    Pack<double, 1> value = {total / weights};
    if (to_opacity) value[0] = opacities / weights > warp.least_opacity ? total / opacities : 0;
    if (!is_placed) value[0] = value_at(warp, fill);
    round_to(value, warp.format, warp.rounding);
    with_type<double>(warp.format.type, [&](auto kind) { store(target, narrow<decltype(kind)>(value[0])); });
}

__global__ void __launch_bounds__(THREADS)
    warp_all(const __grid_constant__ Warping warp, const __grid_constant__ Map map, const char* tables,
             const char* source, char* target) {
    const int64_t stride = int64_t(warp.blocks) * THREADS;
    ROLLED for (int64_t output = int64_t(blockIdx.x) * THREADS + threadIdx.x; output < warp.outputs; output += stride) {
        write_output(warp, map, tables + warp.fill, source, target, output);
    }
}

WarpFunction warp_kernel() { return warp_all; }

}  // namespace fastresample
