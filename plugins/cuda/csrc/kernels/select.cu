// Nearest neighbours: a copy by index. Items of any size arrive cut into units of 1 to 16 bytes.
#include "kernels.h"
#include "tile.cuh"

namespace fastresample {

// A thread owns N neighbours in a line and walks down the tile.
template <class Unit, int N>
__global__ void __launch_bounds__(THREADS)
    select_items(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    const Tile tile(launch, tables, source, target);
    const Point point = tile.point_at(launch.target, threadIdx.x * N);
    if (!point.within(tile.size)) return;
    const Table columns = launch.passes[0].taps, rows = launch.passes[1].taps;
    const char* from[N];
    UNROLLED for (int i = 0; i < N; ++i) {
        Point neighbour = tile.point_at(launch.target, threadIdx.x * N + i);
        if (columns) neighbour.column = tile.entry<int>(columns, tile.start.column + neighbour.column);
        from[i] = tile.source_at(neighbour);
    }
    const Dimension& down = launch.dimensions[ROWS];
    char* to = tile.target_at(point);
    const int last = tile.size.row - 1;
    ROLLED for (int row = 0; STEADY(row <= last); row += SELECT_ROWS) {
        Pack<Unit, N> units[SELECT_ROWS];
        UNROLLED for (int r = 0; r < SELECT_ROWS; ++r) {
            const int place = min(row + r, last);
            const int64_t offset = (rows ? tile.entry<int>(rows, tile.start.row + place) : place) * down.source_stride;
            UNROLLED for (int i = 0; i < N; ++i) units[r][i] = load<Unit>(from[i] + offset);
        }
        UNROLLED for (int r = 0; r < SELECT_ROWS; ++r, to += down.target_stride) {
            if (row + r <= last) store(to, units[r]);
        }
    }
}

template <class Unit>
static KernelFunction selector(const Launch& launch) {
    return launch.writes_packs ? select_items<Unit, 4> : select_items<Unit, 1>;
}

KernelFunction select_kernel(const Launch& launch) {
    switch (launch.item_size) {
        case 1: return selector<uint8_t>(launch);
        case 2: return selector<uint16_t>(launch);
        case 4: return selector<uint32_t>(launch);
        case 8: return select_items<uint64_t, 1>;
        default: return select_items<Pack<uint32_t, 4>, 1>;
    }
}

}  // namespace fastresample
