// Few taps, columns first: enlargements, mild or sparse shrinks, and the gradients of shrinks.
//
// A thread owns a few outputs of a line and keeps their weights in registers. It walks down the tile, and holds the
// last TAPS rows of the first pass in registers too, so nothing goes through shared memory.
#include "choose.cuh"
#include "repair.cuh"

namespace fastresample {

template <int PRODUCT_SHIFT, class Work, int TAPS>
INLINE Work short_sum(const Pass& pass, const Pack<Work, TAPS>& weights, const Work (&samples)[TAPS]) {
    if constexpr (is_fixed<Work>) {
        // Unsigned, since a sum of int32 samples wraps.
        uint32_t sum = uint32_t(pass.bias);
        UNROLLED for (int k = 0; k < TAPS; ++k) sum += int(uint32_t(weights[k]) * samples[k]) >> PRODUCT_SHIFT;
        return shift_and_clamp(int(sum), pass);
    } else {
        Work sum = 0;
        UNROLLED for (int k = 0; k < TAPS; ++k) sum = fma(weights[k], samples[k], sum);
        return sum;
    }
}

// Rows past either edge repeat the edge's.
INLINE int clamped_row(const Launch& launch, int row) { return min(max(row, 0), launch.source_rows - 1); }

// Where in the source the top row of an output's taps starts.
INLINE const char* first_tap(const Tile& tile, Point point) {
    point.column = tile.entry<int>(tile.launch.passes[0].taps, tile.start.column + point.column);
    return tile.source_near(point);
}

template <class Item, int TAPS>
INLINE void repair_walk(const Tile& tile, const Point& point) {
    const Launch& launch = tile.launch;
    const auto sum = [&](const Pass& pass, int output, auto fetch) {
        const float* weights = tile.table<Pack<float, TAPS>>(pass.weights)[output].item;
        float total = 0;
        ROLLED for (int k = 0; k < TAPS; ++k) {
            if (weights[k] != 0) total = fma(weights[k], fetch(k), total);
        }
        return total;
    };
    const char* top = first_tap(tile, point);
    repair_column<Item>(tile, tile.target_near(point), [&](int row) {
        const int first = tile.entry<int>(launch.passes[1].taps, row);
        return sum(launch.passes[1], row, [&](int j) {
            const char* line = top + clamped_row(launch, first + j) * launch.dimensions[ROWS].source_stride;
            return sum(launch.passes[0], tile.start.column + point.column, [&](int k) {
                return widen<float>(load<Item>(line + k * launch.dimensions[COLUMNS].source_stride));
            });
        });
    });
}

// A thread's outputs come in packs of N neighbours, a block's width apart, so that a warp's accesses are dense.
template <class Item, int TAPS, int N, int PRODUCT_SHIFT>
__global__ void BOUNDS(TAPS == 2 && N * sizeof(Item) == 4 ? 4 : TAPS <= 4 ? 2 : 1, 1)
    walk(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    using Work = WorkOf<Item>;
    using Weights = Pack<Work, TAPS>;
    constexpr int PACKS = WALK_ITEMS / N;
    const Tile tile(launch, tables, source, target);
    const Pass &across = launch.passes[0], &down = launch.passes[1];
    const int column_step = int(launch.dimensions[COLUMNS].source_stride) >> sizeof(Item) / 2;
    const int row_stride = int(launch.dimensions[ROWS].source_stride);
    const int target_stride = int(launch.dimensions[ROWS].target_stride);
    const auto point_of = [&](int i) {
        return tile.point_at(launch.target, (threadIdx.x + i / N * blockDim.x) * N + i % N);
    };

    const char* from[WALK_ITEMS];
    char* to[PACKS] = {};
    bool is_stored[PACKS] = {};
    Weights weights[WALK_ITEMS];
    UNROLLED for (int i = 0; i < WALK_ITEMS; ++i) {
        Point point = point_of(i);
        const bool is_inside = point.within(tile.size);
        if (!is_inside) point = {};
        if (i % N == 0) to[i / N] = tile.target_near(point), is_stored[i / N] = is_inside;
        from[i] = first_tap(tile, point);
        weights[i] = tile.entry<Weights>(across.weights, tile.start.column + point.column);
    }
    // Neighbouring threads share sectors, so one request from each covers them all.
    const Point asked = point_of(threadIdx.x % WALK_ITEMS);
    const char* const ahead = asked.within(tile.size) ? first_tap(tile, asked) : from[0];

    int next = tile.entry<int>(down.taps, tile.start.row);
    const int last = clamped_row(launch, tile.entry<int>(down.taps, tile.start.row + tile.size.row - 1) + TAPS - 1);
    ROLLED for (int k = 1; STEADY(k < launch.rows_ahead); ++k) {
        prefetch(step(ahead, min(max(next, 0) + k, last), row_stride));
    }
    Work held[WALK_ITEMS][TAPS] = {};
    Watch watch;
    const int* firsts = tile.table<int>(down.taps) + tile.start.row;
    const Weights* rows_weights = tile.table<Weights>(down.weights) + tile.start.row;
    ROLLED for (int row = 0; STEADY(row < tile.size.row); ++row) {
        const int first = load<int>(firsts++);
        const Weights row_weights = load<Weights>(rows_weights++);
        ROLLED for (next = max(next, first); STEADY(next < first + TAPS); ++next) {
            const int y = clamped_row(launch, next);
            prefetch(step(ahead, min(y + launch.rows_ahead, last), row_stride));
            Work samples[WALK_ITEMS][TAPS];
            UNROLLED for (int i = 0; i < WALK_ITEMS; ++i) {
                const char* line = step(from[i], y, row_stride);
                UNROLLED for (int k = 0; k < TAPS; ++k) {
                    if (k) line = step(line, column_step, launch.item_size);
                    samples[i][k] = widen<Work>(load<Item>(line));
                }
            }
            UNROLLED for (int i = 0; i < WALK_ITEMS; ++i) {
                UNROLLED for (int k = 1; k < TAPS; ++k) held[i][k - 1] = held[i][k];
                held[i][TAPS - 1] = short_sum<0>(across, weights[i], samples[i]);
            }
        }
        UNROLLED for (int p = 0; p < PACKS; ++p) {
            Pack<Work, N> sums;
            UNROLLED for (int i = 0; i < N; ++i) sums[i] = short_sum<PRODUCT_SHIFT>(down, row_weights, held[p * N + i]);
            if constexpr (!is_fixed<Work>) watch.see(sums);
            store_if(is_stored[p], step(to[p], row, target_stride), narrow_all<Item>(sums));
        }
    }
    if constexpr (!is_fixed<Work>) {
        ROLLED for (int i = 0; watch.is_tripped() && i < WALK_ITEMS; ++i) {
            if (const Point point = point_of(i); point.within(tile.size)) repair_walk<Item, TAPS>(tile, point);
        }
    }
}

template <class Item, int N, int PRODUCT_SHIFT>
static KernelFunction by_taps(const Launch& launch) {
    switch (launch.width) {
        case 2: return walk<Item, 2, N, PRODUCT_SHIFT>;
        case 4: return walk<Item, 4, N, PRODUCT_SHIFT>;
        case 6: return walk<Item, 6, N, PRODUCT_SHIFT>;
        default: return walk<Item, 8, N, PRODUCT_SHIFT>;
    }
}

template <class Item, int PRODUCT_SHIFT>
static KernelFunction by_packing(const Launch& launch) {
    constexpr int IN_A_WORD = 4 / sizeof(Item);
    return (launch.writes_packs ? by_taps<Item, IN_A_WORD, PRODUCT_SHIFT> : by_taps<Item, 1, PRODUCT_SHIFT>)(launch);
}

KernelFunction walk_kernel(const Launch& launch) {
    if (launch.passes[1].product_shift) return by_packing<uint8_t, WALK_PRODUCT_SHIFT>(launch);
    return for_item(launch, [&](auto item) { return by_packing<decltype(item), 0>(launch); });
}

}  // namespace fastresample
