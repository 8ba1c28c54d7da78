// Any number of taps, rows first: shrinks, and the gradients of enlargements.
//
// Source rows stream through registers, and each is loaded once and added to the SUMS outputs that are under way.
// Only finished rows go to shared memory, where the block takes them across, SHRINK_ROWS at a time.
#include "choose.cuh"
#include "sums.cuh"

namespace fastresample {

// The sums that are under way for each of a thread's ITEMS columns, oldest first.
template <class Work, int SUMS, int ITEMS, bool IN_BLOCKS>
struct Sums {
    const Pass& pass;
    Work runs[SUMS][ITEMS], totals[SUMS][ITEMS];
    int used[SUMS];

    INLINE explicit Sums(const Pass& pass) : pass(pass) {
        UNROLLED for (int s = 0; s < SUMS; ++s) start(s);
    }

    INLINE void add(const Pack<Work, SUMS>& weights, const Work (&samples)[ITEMS]) {
        UNROLLED for (int s = 0; s < SUMS; ++s) {
            if constexpr (is_fixed<Work>) {
                UNROLLED for (int i = 0; i < ITEMS; ++i) runs[s][i] += weights[s] * samples[i];
            } else if (weights[s] != 0) {
                UNROLLED for (int i = 0; i < ITEMS; ++i) runs[s][i] = fma(weights[s], samples[i], runs[s][i]);
                if (IN_BLOCKS && ++used[s] == pass.block) {
                    UNROLLED for (int i = 0; i < ITEMS; ++i) totals[s][i] += runs[s][i], runs[s][i] = 0;
                    used[s] = 0;
                }
            }
        }
    }

    INLINE Work oldest(int i) const {
        if constexpr (is_fixed<Work>) return shift_and_clamp(runs[0][i], pass);
        else return IN_BLOCKS ? totals[0][i] + runs[0][i] : runs[0][i];
    }

    INLINE void drop_oldest() {
        UNROLLED for (int s = 1; s < SUMS; ++s) {
            UNROLLED for (int i = 0; i < ITEMS; ++i) runs[s - 1][i] = runs[s][i], totals[s - 1][i] = totals[s][i];
            used[s - 1] = used[s];
        }
        start(SUMS - 1);
    }

private:
    INLINE void start(int s) {
        UNROLLED for (int i = 0; i < ITEMS; ++i) runs[s][i] = is_fixed<Work> ? Work(pass.bias) : 0, totals[s][i] = 0;
        used[s] = 0;
    }
};

// Where the first of the rows has the sample that would lie `offset` bytes into a plain line. The others follow.
INLINE char* finished_rows(unsigned offset) {
    return shared_memory + offset + offset / (4 * WARP) * 4 * (SHRINK_PITCH - WARP);
}

template <class Work>
INLINE Pack<Work, SHRINK_ROWS> finished_column(unsigned offset) {
    Pack<Work, SHRINK_ROWS> samples;
    UNROLLED for (int r = 0; r < SHRINK_ROWS; ++r) samples[r] = load<Work>(finished_rows(offset) + 4 * WARP * r);
    return samples;
}

INLINE ShrinkOutput* output_at(const Launch& launch, int item) {
    return reinterpret_cast<ShrinkOutput*>(shared_memory + launch.second_buffer) + item;
}

// A thread reads only what it wrote here itself. Returns the end of its outputs.
INLINE int list_outputs(const Tile& tile) {
    const Launch& launch = tile.launch;
    const int items = launch.target.line.value * tile.size.plane, channels = launch.channels.value;
    int end = threadIdx.x;
    ROLLED for (int item = threadIdx.x; STEADY(item < items); item += blockDim.x) {
        const Point point = tile.point_at(launch.target, item);
        if (!point.within(tile.size)) continue;
        const Taps taps = tile.entry<Taps>(launch.passes[1].taps, tile.start.column + point.column);
        const int column = taps.count ? taps.first - tile.source_start.column : 0;
        const int first = point.plane * launch.source.line.value + column * channels + point.channel;
        ShrinkOutput* const output = output_at(launch, end);
        store(&output->samples, first | taps.count * channels << 11 | channels << 23);
        store(&output->weight, taps.weight);
        store(&output->target, int(tile.target_near(point) - tile.target) >> launch.item_size / 2);
        end += blockDim.x;
    }
    return end;
}

// The sum of `weigh` in fewer instructions, where it needs no blocks.
template <class Work>
INLINE Pack<Work, SHRINK_ROWS> lean_sum(const Tile& tile, int weight_index, int offset, int end, int stride) {
    const Pass& pass = tile.launch.passes[1];
    const char* weights = step(tile.tables + pass.weights, weight_index, sizeof(Work));
    Pack<Work, SHRINK_ROWS> sums;
    UNROLLED for (int r = 0; r < SHRINK_ROWS; ++r) sums[r] = is_fixed<Work> ? Work(pass.bias) : 0;
    ROLLED for (int k = 0; STEADY(offset < end); offset += stride, ++k) {
        const Work weight = load<Work>(step(weights, k, WARP * sizeof(Work)));
        const Pack<Work, SHRINK_ROWS> samples = finished_column<Work>(offset);
        UNROLLED for (int r = 0; r < SHRINK_ROWS; ++r) {
            if constexpr (is_fixed<Work>) sums[r] += uint32_t(weight) * samples[r];
            else sums[r] = weight != 0 ? fma(weight, samples[r], sums[r]) : sums[r];
        }
    }
    if constexpr (is_fixed<Work>) {
        UNROLLED for (int r = 0; r < SHRINK_ROWS; ++r) sums[r] = shift_and_clamp(sums[r], pass);
    }
    return sums;
}

// Takes `count` finished rows across, and writes them from the tile's `row` on.
template <class Item, bool IN_BLOCKS>
INLINE void write_rows(const Tile& tile, int outputs_end, int row, int count) {
    using Work = WorkOf<Item>;
    const Launch& launch = tile.launch;
    const int stride = int(launch.dimensions[ROWS].target_stride);
    char* const line = step(tile.target, row, stride);
    ROLLED for (int item = threadIdx.x; STEADY(item < outputs_end); item += blockDim.x) {
        const ShrinkOutput* const output = output_at(launch, item);
        const int samples = load<int>(&output->samples), offset = 4 * (samples & 0x7FF), length = samples >> 11 & 0xFFF;
        const int weight = load<int>(&output->weight);
        Pack<Work, SHRINK_ROWS> sums;
        if constexpr (IN_BLOCKS) {
            int taps = length;
            split(taps, launch.channels);
            const auto fetch = [&](int k) { return finished_column<Work>(offset + 4 * launch.channels.value * k); };
            const auto fused = [](Work weight, Work sample, Work sum) { return fma(weight, sample, sum); };
            sums = float_sum<SHRINK_ROWS, Work>(tile, launch.passes[1], {0, taps, weight, INT32_MAX}, fetch, fused);
        } else {
            sums = lean_sum<Work>(tile, weight, offset, offset + 4 * length, 4 * (samples >> 23));
        }
        char* to = step(line, load<int>(&output->target), launch.item_size);
        UNROLLED for (int r = 0; r < SHRINK_ROWS; ++r) {
            if (r) to = step(to, stride >> sizeof(Item) / 2, launch.item_size);
            store_if(r == 0 || r < count, to, narrow<Item>(sums[r]));
        }
    }
}

// A thread's source columns come in PACKS packs of N neighbours, a block's width apart.
template <class Item, int SUMS, int N, int PACKS, bool IN_BLOCKS>
__global__ void BOUNDS(IN_BLOCKS || SUMS > 4 || N == 1 ? 1 : SUMS == 4 ? 3 : 4, 1)
    shrink(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    using Work = WorkOf<Item>;
    const Tile tile(launch, tables, source, target);
    const Pass& down = launch.passes[0];
    const int row_stride = int(launch.dimensions[ROWS].source_stride);
    const auto item_of = [&](int p) { return (threadIdx.x + p * blockDim.x) * N; };
    const auto column_of = [&](int p) {
        const Point point = tile.point_at(launch.source, item_of(p));
        return point.within(tile.source_size) ? tile.source_near(point) : tile.source;
    };
    const char* from[PACKS];
    UNROLLED for (int p = 0; p < PACKS; ++p) from[p] = column_of(p);
    // Neighbouring threads share sectors, so one request from each covers them all.
    const char* const ahead = column_of(threadIdx.x % PACKS);

    int y = tile.entry<Rows>(down.taps, tile.start.row).start;
    const int last = max(tile.entry<Rows>(down.taps, tile.start.row + tile.size.row - 1).stop - 1, 0);
    ROLLED for (int k = 1; STEADY(k < launch.rows_ahead); ++k) prefetch(step(ahead, min(y + k, last), row_stride));
    const int outputs_end = list_outputs(tile);
    Sums<Work, SUMS, N * PACKS, IN_BLOCKS> sums(down);
    // The tile's first source rows are listed under outputs above it, whose own sums are dropped.
    int row = max(1 - SUMS, -tile.start.row);
    ROLLED for (int top = 0; STEADY(top < tile.size.row); top += SHRINK_ROWS) {
        const int bottom = min(top + SHRINK_ROWS, tile.size.row);
        ROLLED for (; STEADY(row < bottom); ++row) {
            const Rows rows = tile.entry<Rows>(down.taps, tile.start.row + row);
            ROLLED for (y = max(y, rows.start); STEADY(y < rows.stop); ++y) {
                Work samples[N * PACKS];
                UNROLLED for (int p = 0; p < PACKS; ++p) {
                    const auto items = load<Pack<Item, N>>(step(from[p], y, row_stride));
                    UNROLLED for (int i = 0; i < N; ++i) samples[p * N + i] = widen<Work>(items[i]);
                }
                prefetch(step(ahead, min(y + launch.rows_ahead, last), row_stride));
                sums.add(tile.entry<Pack<Work, SUMS>>(down.weights, y), samples);
            }
            UNROLLED for (int p = 0; p < PACKS; ++p) {
                char* to = finished_rows(4 * item_of(p)) + 4 * WARP * (row & (SHRINK_ROWS - 1));
                UNROLLED for (int i = 0; i < N; ++i) store(to + 4 * i, sums.oldest(p * N + i));
            }
            sums.drop_oldest();
        }
        __syncthreads();
        write_rows<Item, IN_BLOCKS>(tile, outputs_end, top, bottom - top);
        __syncthreads();
    }
}

template <class Item, int N, int PACKS, bool IN_BLOCKS>
static KernelFunction by_sums(const Launch& launch) {
    switch (launch.width) {
        case 2: return shrink<Item, 2, N, PACKS, IN_BLOCKS>;
        case 4: return shrink<Item, 4, N, PACKS, IN_BLOCKS>;
        case 6: return shrink<Item, 6, N, PACKS, IN_BLOCKS>;
        default: return shrink<Item, 8, N, PACKS, IN_BLOCKS>;
    }
}

template <class Item>
static KernelFunction by_packing(const Launch& launch) {
    constexpr int N = sizeof(Item) == 4 ? 4 : 8;
    constexpr bool IS_FLOAT = !is_fixed<WorkOf<Item>>;
    if (!launch.reads_packs) return by_sums<Item, 1, SHRINK_ITEMS / (IS_FLOAT ? 2 : 1), IS_FLOAT>(launch);
    if (launch.passes[0].block || launch.passes[1].block) return by_sums<Item, N, 1, IS_FLOAT>(launch);
    return by_sums<Item, N, SHRINK_ITEMS / N, false>(launch);
}

KernelFunction shrink_kernel(const Launch& launch) {
    return for_item(launch, [&](auto item) { return by_packing<decltype(item)>(launch); });
}

}  // namespace fastresample
