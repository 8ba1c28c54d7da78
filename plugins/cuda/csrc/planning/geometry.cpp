#include "geometry.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

namespace fastresample {

int even_part(int64_t length, int64_t most, int multiple) {
    const int64_t parts = divide_up(length, std::max<int64_t>(most / multiple, 1) * multiple);
    return int(std::min(round_up(divide_up(length, parts), multiple), length));
}

int64_t size_of(const View& view) {
    return std::accumulate(view.shape.begin(), view.shape.end(), int64_t(1), std::multiplies<>());
}

AxisSet axes_of(const std::vector<Sweep>& sweeps) {
    AxisSet axes = 0;
    for (const Sweep& sweep : sweeps) axes |= AxisSet(1) << sweep.axis;
    return axes;
}

std::vector<int> innermost_first(const View& source, const View& target) {
    const bool is_broadcast = std::count(source.strides.begin(), source.strides.end(), 0);
    const auto& strides = size_of(source) >= size_of(target) && !is_broadcast ? source.strides : target.strides;
    std::vector<int> axes(strides.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::sort(axes.begin(), axes.end(), [&](int a, int b) {
        return std::pair(std::abs(strides[a]), b) < std::pair(std::abs(strides[b]), a);
    });
    return axes;
}

Extents merge(const View& source, const View& target, AxisSet gathered, int channel_axis) {
    Extents merged;
    merged.reserve(source.shape.size());
    bool can_join = false;
    for (const int axis : innermost_first(source, target)) {
        const bool is_gathered = axis < 64 && gathered >> axis & 1, is_channel = axis == channel_axis;
        const Extent next = {target.shape[axis],   source.shape[axis],      source.strides[axis],
                             target.strides[axis], is_gathered ? axis : -1, is_channel};
        if (next.length == 1 && !is_gathered) continue;
        const bool is_free = !is_gathered && !is_channel;
        Extent* last = can_join && is_free ? &merged.back() : nullptr;
        if (last && next.source_stride == last->length * last->source_stride &&
            next.target_stride == last->length * last->target_stride) {
            last->source_length = last->length *= next.length;
        } else {
            merged.push_back(next);
        }
        can_join = is_free;
    }
    return merged;
}

Extents by_role(const Extents& merged) {
    Extents free, gathered, placed;
    for (auto extent = merged.rbegin(); extent != merged.rend(); ++extent) {
        (extent->axis < 0 ? free : gathered).push_back(*extent);
    }
    placed.reserve(merged.size() + TILE_RANK);
    const auto take = [&](Extents& from) {
        placed.push_back(from.empty() ? Extent() : from.back());
        if (!from.empty()) from.pop_back();
    };
    const bool starts_free = !merged.empty() && merged[0].axis < 0;
    const bool has_free_columns = starts_free && gathered.size() < 2 && merged[0].length >= WARP;
    if (starts_free && !has_free_columns) take(free);
    else placed.emplace_back();
    take(has_free_columns || gathered.empty() ? free : gathered);
    take(gathered.empty() ? free : gathered);
    take(free);
    while (!free.empty()) take(free);
    while (!gathered.empty()) take(gathered);
    return placed;
}

int column_group(const Extents& extents, int n) { return n / int(std::gcd(int64_t(n), extents[CHANNELS].length)); }

bool has_packs(const Extents& extents, int channel_tile, const View& view, Side side, int n) {
    const auto length = [&](size_t k) { return side == SOURCE ? extents[k].source_length : extents[k].length; };
    const auto stride = [&](size_t k) { return side == SOURCE ? extents[k].source_stride : extents[k].target_stride; };
    const int access = std::min(n * view.itemsize, WIDEST_ACCESS);
    if (view.alignment % access) return false;
    for (size_t k = ROWS; k < extents.size(); ++k) {
        if (length(k) > 1 && stride(k) % access) return false;
    }
    const int64_t channels = length(CHANNELS), columns = length(COLUMNS);
    if (channels > 1 && stride(CHANNELS) != view.itemsize) return false;
    if (channels % n == 0 && channel_tile % n == 0) return columns == 1 || stride(COLUMNS) % access == 0;
    return channel_tile == channels && stride(COLUMNS) == channels * view.itemsize && columns * channels % n == 0;
}

int64_t count_blocks(const Extents& extents, const TileSize& tile) {
    int64_t blocks = 1;
    for (size_t k = 0; k < extents.size(); ++k) blocks *= divide_up(extents[k].length, k < TILE_RANK ? tile[k] : 1);
    return blocks;
}

// Granlund and Montgomery's method: n / value == ((n * magic >> 32) + n) >> shift.
Divisor divisor_of(int64_t value) {
    uint32_t shift = 0;
    while (int64_t(1) << shift < value) ++shift;
    return {uint32_t(value), uint32_t((((uint64_t(1) << shift) - value) << 32) / value + 1), shift};
}

Box box_of(int line, int rows) {
    return {divisor_of(line), divisor_of(divide_up(line, 4)), divisor_of(rows), divisor_of(divide_up(rows, 4))};
}

Launch& add_launch(Schedule& schedule, Kernel kernel, const Extents& extents, const TileSize& tile) {
    const int64_t blocks = count_blocks(extents, tile);
    if (extents.size() > MOST_DIMENSIONS || blocks > INT32_MAX) {
        throw std::invalid_argument("x and out have too many short axes that are not contiguous: make both contiguous");
    }
    Launch& launch = schedule.steps.emplace_back().launch;
    launch.kernel = kernel;
    launch.blocks = int(blocks);
    launch.threads = THREADS;
    launch.rank = int(extents.size());
    launch.channels = divisor_of(tile[CHANNELS]);
    launch.target = box_of(tile[CHANNELS] * tile[COLUMNS], tile[ROWS]);
    for (int k = 0; k < launch.rank; ++k) {
        const Extent& extent = extents[k];
        const int size = k < TILE_RANK ? tile[k] : 1;
        const Divisor tiles = divisor_of(divide_up(extent.length, size));
        launch.dimensions[k] = {extent.length, extent.source_stride, extent.target_stride, 0, tiles,
                                size,          extent.axis >= 0,     extent.is_channel};
    }
    return launch;
}

}  // namespace fastresample
