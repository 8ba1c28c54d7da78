// All that a kernel is told. The files in planning/ fill it in.
#pragma once

#include <cstdint>

namespace fastresample {

constexpr int WARP = 32;
// The most that a block has.
constexpr int THREADS = 256;
constexpr int MOST_DIMENSIONS = 32;

// The outputs in a line that a thread of the WALK kernel owns.
constexpr int WALK_ITEMS = 4;
// The one shift of products that it is compiled for, which OpenCV's linear has.
constexpr int WALK_PRODUCT_SHIFT = 16;
// The rows whose loads a thread of the SELECT kernel has in flight.
constexpr int SELECT_ROWS = 4;
// The SHRINK kernel gathers this many rows for each pass across them. Their samples alternate a warp's worth at a
// time, with one more for padding, so that taps a power of two apart lie in different banks.
constexpr int SHRINK_ROWS = 4, SHRINK_PITCH = SHRINK_ROWS * WARP + 1;
// The source samples that one of its threads owns. Sums in blocks need twice the registers, so they get half.
constexpr int SHRINK_ITEMS = 8;

// A tile spans the first four dimensions, innermost first. Passes run along COLUMNS and ROWS.
enum Role { CHANNELS, COLUMNS, ROWS, PLANES, TILE_RANK };

// SAMPLES is scratch memory between two launches, which holds samples as the kernels do.
enum Type {
    UINT8, INT8, UINT16, INT16, UINT32, INT32, UINT64, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64, SAMPLES
};
enum Kernel { TILED, DIRECT, SELECT, WALK, SHRINK, FIR, VOTE, BEST };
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

// The source rows that are still to be read when an output of SHRINK is the next to be finished.
struct alignas(8) Rows {
    int32_t start, stop;
};

// What SHRINK keeps in shared memory of each output in a tile's line.
struct ShrinkOutput {
    int32_t samples;  // In a plain line: where its taps start (11 bits), how far they go (12), and their spacing.
    int32_t weight;
    int32_t target;  // In items.
};

struct Pass {
    Table taps;  // For each output a Taps; or its first sample, for SELECT and WALK; or Rows, down SHRINK's rows.
    Table weights;
    int64_t weight_step, bias;
    Format result;
    int32_t role, block, shift, product_shift;
    int32_t least, most;  // Of a fixed-point result.
    int32_t may_overflow;  // The sum needs 64 bits.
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
    double value, low, high, below, above, least;
    uint64_t exact_bits;  // What a missing output gets, if `has_exact`.
    int32_t has_exact;
    uint64_t integer;  // The bits of the one 64-bit integer that is missing, or 0 if `value` says it.
};

// One axis of upfirdn2d.
struct Filtering {
    int32_t taps, up, down, before;
};

// A filter's taps, each of which is to be multiplied by `gain`.
struct FilterView {
    const char* address;
    int64_t strides[2];
    int32_t rows, columns, type;
    double gain;
};

struct Launch {
    int32_t kernel, working, blocks, threads, shared_bytes;
    int32_t rank, pass_count, summation, rounding;
    int32_t source_type;
    int32_t item_size;                  // What a specialised kernel loads at once, or a lookup's entries.
    int32_t reads_packs, writes_packs;  // Neighbours in a line make one aligned access.
    int32_t width;       // The constant that WALK, SHRINK or FIR is compiled for: taps, or sums under way.
    int32_t rows_ahead;  // How far ahead of its loads such a kernel asks for the source.
    int32_t source_rows, source_columns;
    int32_t lead;  // FIR's tiles start this many columns before the target does.
    Filtering down, across;
    int32_t has_alpha, by_reciprocal, has_light, has_nodata;
    int32_t ends_in_int32, factor_count;
    int32_t second_buffer;  // From the start of shared memory: in samples, or for SHRINK in bytes.
    Divisor channels;
    Box source, middle, target;
    Format format;
    Table factors, lookup;
    int64_t opacity_channel, channel_stride;
    double least_opacity;
    int64_t outputs, best_offset, class_index;  // For VOTE and BEST. VOTE's `spans` are Taps.
    double tie;
    Light light;
    NoData nodata;
    Pass passes[2];
    Dimension dimensions[MOST_DIMENSIONS];
};

}  // namespace fastresample
