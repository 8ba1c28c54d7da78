// Maps two arrays' axes onto a launch's dimensions: channels, columns, rows, planes and the rest.
#pragma once

#include <array>

#include "plan.h"

namespace fastresample {

// Memory moves in pieces of this size.
constexpr int SECTOR_BYTES = 32;

constexpr int64_t divide_up(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return divide_up(value, multiple) * multiple; }

// The size that cuts `length` into the fewest parts of about `most`, evenly and in whole multiples.
int even_part(int64_t length, int64_t most, int multiple);

int64_t size_of(const View& view);

// One axis, or several that follow each other in both arrays.
struct Extent {
    int64_t length = 1, source_length = 1, source_stride = 0, target_stride = 0;
    int axis = -1;  // Set if a table gives the positions in the source.
    bool is_channel = false;
};

using Extents = std::vector<Extent>;
using TileSize = std::array<int, TILE_RANK>;

// A bit for each axis.
using AxisSet = uint64_t;
AxisSet axes_of(const std::vector<Sweep>& sweeps);

// The axes in the order of the larger array, so that where the two differ, the smaller is walked by strides.
std::vector<int> innermost_first(const View& source, const View& target);

// As few extents as describe both arrays, innermost first.
Extents merge(const View& source, const View& target, AxisSet gathered, int channel_axis = -1);

// The same in a launch's order. The two innermost that have tables become the columns and rows.
Extents by_role(const Extents& merged);

// The fewest columns that hold whole packs of `n` samples.
int column_group(const Extents& extents, int n);

enum Side { SOURCE, TARGET };

// Whether each `n` neighbours in a tile's lines are one aligned access, given tiles of whole column groups.
bool has_packs(const Extents& extents, int channel_tile, const View& view, Side side, int n);

int64_t count_blocks(const Extents& extents, const TileSize& tile);

Divisor divisor_of(int64_t value);
Box box_of(int line, int rows);

// Adds a launch with its grid filled in: a block for each tile.
Launch& add_launch(Schedule& schedule, Kernel kernel, const Extents& extents, const TileSize& tile);

}  // namespace fastresample
