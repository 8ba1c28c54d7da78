// Tiles for the kernels whose threads own a few columns each, and walk down a strip of rows.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "planners.h"

namespace fastresample {

constexpr bool is_short_float(int type) { return type == FLOAT16 || type == BFLOAT16 || type == FLOAT32; }

// Such kernels are compiled for 2, 4, 6 and 8 weights at a time, and load 6 as if they were 8.
constexpr int MOST_WIDTH = 8;
constexpr int padded_width(int width) { return width == 6 ? 8 : width; }

// Whether an int holds their steps down a row, and every offset within a row of a tile.
inline bool has_short_offsets(const Extents& extents, const TileSize& tile) {
    const auto step = [&](Role role) {
        return double(std::max(std::abs(extents[role].source_stride), std::abs(extents[role].target_stride)));
    };
    const double columns = double(std::max<int64_t>(extents[COLUMNS].source_length, tile[COLUMNS]));
    const double across =
        (tile[CHANNELS] - 1) * step(CHANNELS) + columns * step(COLUMNS) + (tile[PLANES] - 1) * step(PLANES);
    return std::max(across, step(ROWS)) <= INT32_MAX;
}

// A row of a tile with up to `items` outputs, in packs of `n`. Planes share their columns' tables.
inline TileSize strip_across(const Request& request, const Extents& extents, int items, int item_bytes, int n) {
    const int channels =
        even_part(extents[CHANNELS].length, std::min(request.hardware.channel_bytes / item_bytes, items / n), n);
    const int64_t sharing = std::min<int64_t>(extents[PLANES].length, channels == 1 ? request.hardware.planes : 1);
    const int columns = even_part(extents[COLUMNS].length, items / channels / sharing, column_group(extents, n));
    return {channels, columns, 1, even_part(extents[PLANES].length, items / (channels * columns), 1)};
}

// Sets the rows of a tile that has none yet. Starting a strip costs as much as `overlap` rows, so long ones waste
// less, but they must still fill the GPU.
inline void set_strip_rows(const Request& request, const Extents& extents, TileSize& tile, int overlap,
                           int multiple = 1) {
    const Hardware& hardware = request.hardware;
    const int64_t filling = count_blocks(extents, tile) / hardware.wave;
    const int64_t wanted = std::max<int64_t>(filling / hardware.waves, 16 * overlap);
    const int64_t rows = std::clamp<int64_t>(wanted, hardware.least_rows, hardware.most_rows);
    tile[ROWS] = even_part(extents[ROWS].length, std::min(rows, filling), multiple);
}

inline Launch& add_strips(const Request& request, Kernel kernel, const Extents& extents, const TileSize& tile,
                          int threads) {
    Launch& launch = add_launch(request.schedule, kernel, extents, tile);
    launch.threads = int(round_up(threads, WARP));
    launch.working = request.plan.working;
    launch.source_type = request.plan.source_type;
    launch.item_size = request.source.itemsize;
    launch.source_rows = int(extents[ROWS].source_length);
    launch.source_columns = int(extents[COLUMNS].source_length);
    launch.rows_ahead = request.hardware.rows_ahead;
    return launch;
}

}  // namespace fastresample
