// All that the warp kernels are told. "Source" and "result" are those of the forward warp, also for its gradients.
#pragma once

#include "../launch.h"

namespace fastresample {

constexpr int MOST_WARPED = 6;
// Matrices travel as a kernel's parameters, so that a graph can capture them. A longer stack takes several launches.
constexpr int MATRIX_ITEMS = 144;

enum Border { EDGE, SYMMETRIC, REFLECT, WRAP, CONSTANT, DROPPED };
enum WarpFilter { B_SPLINE, CUBIC, LANCZOS };
enum WarpMode { WARP_SUM, WARP_VOTE, TRANSPOSED, POSITION_GRADIENT, WARP_COPY };

// As fastresample.plan.WarpedAxis.
struct WarpedAxis {
    int64_t low, n, first_held, start, m;
    int32_t axis, border;
    double margin;        // A position further than this past the outer samples gets the fill.
    double scale, shift;  // Of normalised positions. Otherwise `scale` is negative.
};

struct WarpDimension {
    int64_t length, source_length;
    // The last is that of the target of either gradient. The transposed warp's source is an array of Accumulators.
    int64_t source_stride, result_stride, gradient_stride;
    int32_t warped;     // Its place among the warped axes, or -1.
    int32_t is_summed;  // The gradient of the positions is summed over it.
};

// As fastresample.plan.Warp. A stack's axis is the first.
struct Warping {
    int32_t mode, rank, taps, filter, has_matrix, has_horizon, is_blurred, is_stack, is_displaced, blocks;
    int32_t source_type, item_size, rounding, is_double, has_alpha, has_nodata, skips_samples;
    int32_t dimension_count, channel_axis;
    // Each thread of the position gradient sums `planes`. The transposed warp writes `samples`.
    int64_t outputs, planes, samples, component_stride;
    double sharpness, least_opacity, max_steps[2];
    Format format;
    NoData nodata;
    Table fill;
    WarpedAxis axes[MOST_WARPED];
    WarpDimension dimensions[MOST_DIMENSIONS];
};

// Positions or displacements. The stride after those of the warped axes leads to the next coordinate.
struct Field {
    const char* address;
    int64_t entry_stride, strides[MOST_WARPED + 1], lengths[MOST_WARPED];
    int32_t item_size;
};

// What comes with each call, and the outputs that one launch covers.
struct Map {
    double matrices[MATRIX_ITEMS];
    int64_t first_entry, matrix_stride, first_output, stop_output;
    Field field;
    // The gradient of the result, for the position gradient.
    const char* gradient;
    int64_t gradient_strides[MOST_DIMENSIONS];
};

// One sample of the transposed warp. Integer sums do not depend on their order, so every run gives the same bytes.
struct Accumulator {
    // Until SCALE these are the number of terms and the largest's exponent. Then they are the sum and its unit's.
    unsigned long long sum;
    int32_t exponent;
};

// The transposed warp's launches, in order. MEASURE finds each sample's largest term and counts its terms, and SCALE
// chooses its unit from those. MEASURE and ADD have a thread for each output, and the rest one for each sample.
enum Phase { CLEAR, MEASURE, SCALE, ADD, WRITE };

// Its pointers are the tables, the source and the target.
using WarpFunction = void (*)(Warping, Map, const char*, const char*, char*);
WarpFunction warp_kernel(int mode);

// Its pointers are the result's gradient and the accumulators.
using ScatterFunction = void (*)(Warping, Map, Phase, const char*, char*);
ScatterFunction scatter_kernel();

using AccumulatorFunction = void (*)(Warping, Phase, Accumulator*, char*);
AccumulatorFunction accumulator_kernel();

}  // namespace fastresample
