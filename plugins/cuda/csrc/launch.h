// All that a kernel is told. fastresample_cuda/_launch.py mirrors this file and fills it in.
#pragma once

#include <cstdint>

namespace fastresample {

constexpr int THREADS = 256;
constexpr int MOST_DIMENSIONS = 32;

// A tile spans the first four dimensions, innermost first. Passes run along COLUMNS and ROWS.
enum Role { CHANNELS, COLUMNS, ROWS, PLANES, TILE_RANK };

// SAMPLES is scratch memory between two launches, which holds samples as the kernels do.
enum Type {
    UINT8, INT8, UINT16, INT16, UINT32, INT32, UINT64, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, SAMPLES
};
enum Kernel { TILED, DIRECT, SELECT };
enum Rounding { EVEN, AWAY, UP, ZERO };
enum Summation { FUSED, PLAIN, JOINT, FILTER_2D };

// Bytes from the start of a program's tables. 0 means that there is no such table.
using Table = int64_t;

// Divides numbers below 2^31 with a multiplication.
struct Divisor {
    uint32_t value, magic, shift;
};

struct Dimension {
    int64_t length, source_stride, target_stride;
    Table spans;  // A Span for each tile.
    Divisor tiles;
    int32_t tile;
    int32_t is_gathered;  // Source positions come from a pass's table.
    int32_t is_channel;
};

// The source samples that a tile reads along one dimension.
struct alignas(8) Span {
    int32_t start, length;
};

// One output's taps. `weight` is the index of its first weight.
struct alignas(16) Taps {
    // Taps past `last` weigh that one's sample again.
    int32_t first, count, weight, last;
};

// A type to round to. An integer at or past `limit` becomes `above`.
struct Format {
    double least, limit, above;
    int32_t type;
};

struct Pass {
    Table taps;  // A Taps for each output, or for SELECT an int32 index.
    Table weights;
    int64_t weight_step, bias;
    Format result;
    int32_t role, block, shift, product_shift;
    int32_t is_wide;  // The sum needs 64 bits.
    int32_t wraps;
};

// The shape of a tile in shared memory. A line is columns x channels samples, padded to whole quads.
struct Box {
    Divisor line, quads, rows, row_groups;
};

struct Light {
    double full, decode_scale, decode_knee, decode_slope, encode_slope;
    Table decode, encode;
    int32_t decode_count, encode_count, skips_opacity;
};

struct NoData {
    double value, low, high, below, above;
};

struct Launch {
    int32_t kernel, working, blocks, shared_bytes;
    int32_t rank, pass_count, summation, rounding;
    int32_t source_type;
    int32_t item_size;                // What SELECT copies at once, or the size of a lookup's entries.
    int32_t reads_quads, writes_quads;  // Four neighbours in a line make one aligned access.
    int32_t has_alpha, by_reciprocal, has_light, has_nodata;
    int32_t ends_in_int32, factor_count;
    int32_t second_buffer;  // In samples, from the start of shared memory.
    Divisor channels;
    Box source, middle, target;
    Format format;
    Table factors, lookup;
    int64_t opacity_channel, channel_stride;
    double least_opacity;
    Light light;
    NoData nodata;
    Pass passes[2];
    Dimension dimensions[MOST_DIMENSIONS];
};

}  // namespace fastresample
