// upfirdn2d with constant factors and a constant filter size, which is padded with zeros to TAPS.
//
// A thread owns a few neighbouring columns and keeps the filter in registers. It walks down the source, and adds each
// row to every output that it reaches. Those sums move up a place as they are added to, so none is ever copied.
#include "choose.cuh"
#include "fir_sizes.h"
#include "repair.cuh"

namespace fastresample {

INLINE int floor_divide(int number, int divisor) { return (number - (number < 0 ? divisor - 1 : 0)) / divisor; }
INLINE uint32_t bits_below(int count) { return count >= 32 ? ~0u : (1u << max(count, 0)) - 1; }

// An item in a whole register. Half of one would take more instructions to update.
template <class Item>
struct Bits {
    using Word = std::conditional_t<sizeof(Item) == 2, uint16_t, uint32_t>;
    uint32_t bits;

    INLINE void load_from(const char* address) { bits = load<Word>(address); }
    INLINE float widened() const {
        const Word word = bits;
        Item item;
        memcpy(static_cast<void*>(&item), &word, sizeof(Item));
        return widen<float>(item);
    }
};

// One output from only the filter's own taps.
template <class Item>
INLINE float exact_fir(const Tile& tile, const char* plane, int row, int column) {
    const Launch& launch = tile.launch;
    const auto for_taps = [](const Filtering& axis, int output, int samples, auto visit) {
        ROLLED for (int k = 0, t = output * axis.down - axis.before; k < axis.taps; ++k, ++t) {
            // The factors are 1, 2 and 4.
            const int sample = t >> axis.up / 2;
            if (t >= 0 && !(t & (axis.up - 1)) && sample < samples) visit(k, sample);
        }
    };
    const float *first = tile.table<float>(launch.passes[0].weights),
                *second = tile.table<float>(launch.passes[1].weights);
    float sum = 0;
    for_taps(launch.down, row, launch.source_rows, [&](int j, int y) {
        const char* line = plane + y * launch.dimensions[ROWS].source_stride;
        for_taps(launch.across, column, launch.source_columns, [&](int k, int x) {
            const float tap = launch.summation == FILTER_2D ? first[j * launch.width + k] : first[j] * second[k];
            sum = fma(tap, widen<float>(load<Item>(line + x * launch.dimensions[COLUMNS].source_stride)), sum);
        });
    });
    return sum;
}

// Writes the rows that a thread finishes, N outputs of each. Its neighbour's are N further on, so unless channels
// fill the gaps, storing them as they are would waste most of each sector. Then a warp's lanes trade them first.
template <class Item, int N>
class RowWriter {
public:
    // The first of a thread's own outputs. Columns count from the launch's lead.
    static INLINE Point point_of(const Tile& tile, unsigned thread) {
        Point point = tile.point_at(tile.launch.target, thread);
        point.column *= N;
        return point;
    }

    INLINE explicit RowWriter(const Tile& tile) : tile_(tile) {
        own_ = sizeof(Pack<float, N>) * threadIdx.x, traded_ = sizeof(float) * slot(0);
        UNROLLED for (int i = 0; i < N; ++i) {
            Point point;
            stored_ |= find(i, point) << i;
            offsets_[i] = int(tile.target_near(point) - tile.target) >> sizeof(Item) / 2;
        }
    }

    INLINE void write(int row, Pack<float, N> sums) {
        const Launch& launch = tile_.launch;
        // Two halves take turns, so that one barrier is enough.
        own_ ^= HALF, traded_ ^= HALF;
        if (launch.shared_bytes) {
            store(shared_memory + own_, sums);
            __syncwarp();
            UNROLLED for (int i = 0; i < N; ++i) sums[i] =
                load<float>(shared_memory + traded_ + sizeof(float) * WARP * i);
        }
        watch_.see(sums);
        const uint32_t stored = unsigned(row) < unsigned(tile_.size.row) ? stored_ : 0;
        char* const line = step(tile_.target, row, int(launch.dimensions[ROWS].target_stride));
        UNROLLED for (int i = 0; i < N; ++i) {
            store_if(stored & 1 << i, step(line, offsets_[i], launch.item_size), narrow<Item>(sums[i]));
        }
    }

    INLINE void repair() const {
        ROLLED for (int i = 0; watch_.is_tripped() && i < N; ++i) {
            Point point;
            if (!find(i, point)) continue;
            const char* const plane = tile_.source_near({point.channel, 0, 0, point.plane});
            repair_column<Item>(tile_, tile_.target_near(point), [&](int row) {
                return exact_fir<Item>(tile_, plane, row, tile_.start.column + point.column);
            });
        }
    }

private:
    static constexpr unsigned HALF = FIR_SHARED_BYTES / 2;

    // Which of the block's outputs this thread stores as its `i`th.
    INLINE unsigned slot(int i) const {
        const unsigned thread = threadIdx.x;
        return tile_.launch.shared_bytes ? thread / WARP * WARP * N + i * WARP + thread % WARP : thread * N + i;
    }

    // Where that is, and whether it is part of the target.
    INLINE bool find(int i, Point& point) const {
        point = point_of(tile_, slot(i) / N);
        point.column += slot(i) % N;
        const bool is_in_tile = point.within(tile_.size);
        point.column -= tile_.launch.lead;
        if (is_in_tile && tile_.start.column + point.column >= 0) return true;
        point = {};
        return false;
    }

    const Tile& tile_;
    unsigned own_, traded_;
    uint32_t stored_ = 0;
    int offsets_[N];  // In items.
    Watch watch_;
};

template <class Item, int UP, int DOWN, int TAPS, bool IS_2D, int N>
__global__ void BOUNDS(TAPS == 4 && DOWN == 1 ? 3 : TAPS == 12 && UP == 2 ? 2 : 1, 1)
    fir(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    // The samples in a row that a thread's N outputs use, and the rows of outputs that a step adds to.
    constexpr int WINDOW = ((N - 1) * DOWN + TAPS - 1) / UP + 1, SUMS = TAPS / DOWN;
    using Weights = Pack<float, TAPS>;
    const Tile tile(launch, tables, source, target);

    // A separable filter has the rows' taps in its first row, and the columns' in its second.
    Weights f[IS_2D ? TAPS : 2];
    UNROLLED for (int j = 0; j < (IS_2D ? TAPS : 2); ++j) {
        f[j] = load<Weights>(tile.table<Weights>(launch.passes[IS_2D ? 0 : j].weights) + IS_2D * j);
    }

    Point point = RowWriter<Item, N>::point_of(tile, threadIdx.x);
    if (!point.within(tile.size)) point = {};
    // The lead makes this output's first tap fall on a sample.
    const int x = ((tile.start.column + point.column - launch.lead) * DOWN - launch.across.before) / UP;
    const uint32_t is_sample = bits_below(launch.source_columns - x) & ~bits_below(-x);
    const int row_stride = int(launch.dimensions[ROWS].source_stride);
    const int column_stride = int(launch.dimensions[COLUMNS].source_stride);
    const char* const plane = tile.source_near({point.channel, 0, 0, point.plane});
    const char* const from = step(plane, x, column_stride);
    const char* const ahead = step(plane, min(max(x + WINDOW / 2, 0), launch.source_columns - 1), column_stride);

    // The first source row of a step, and the first of the UP rows of the tile that the step finishes.
    int y = -floor_divide(launch.down.before - tile.start.row * DOWN, UP);
    int row = DOWN > 1 ? 1 - SUMS : y * UP + launch.down.before - TAPS + 1 - tile.start.row;
    const int bottom = ((tile.start.row + tile.size.row - 1) * DOWN + TAPS - 1 - launch.down.before) / UP;
    const int last = min(max(bottom, 0), launch.source_rows - 1);
    ROLLED for (int k = DOWN; STEADY(k < launch.rows_ahead); ++k) {
        prefetch(step(ahead, min(max(y + k, 0), last), row_stride));
    }
    Pack<float, N> sums[SUMS] = {};
    // The loads of columns outside the source are skipped, so those stay zero.
    Bits<Item> loaded[DOWN][WINDOW] = {};
    RowWriter<Item, N> writer(tile);
    ROLLED for (; STEADY(row < tile.size.row); row += UP) {
        UNROLLED for (int s = 0; s < SUMS; ++s) sums[s] = s + UP < SUMS ? sums[s + UP] : Pack<float, N>{};
        UNROLLED for (int d = 0; d < DOWN; ++d, ++y) {
            prefetch(step(ahead, min(max(y + launch.rows_ahead, 0), last), row_stride));
            // A row outside the source is read from the zeros at the start of the tables.
            const bool is_row = unsigned(y) < unsigned(launch.source_rows);
            const char* line = step(is_row ? from : tables, is_row ? y : 0, row_stride);
            const int column_step = is_row ? column_stride >> sizeof(Item) / 2 : 0;
            float samples[WINDOW];
            UNROLLED for (int k = 0; k < WINDOW; ++k) {
                if (k) line = step(line, column_step, launch.item_size);
                if (is_sample >> k & 1) loaded[d][k].load_from(line);
                samples[k] = loaded[d][k].widened();
            }
            const auto add_across = [&](const Weights& weights, int i, float sum) {
                UNROLLED for (int k = 0; k < TAPS; ++k) {
                    if ((i * DOWN + k) % UP == 0) sum = fma(weights[k], samples[(i * DOWN + k) / UP], sum);
                }
                return sum;
            };
            UNROLLED for (int i = 0; i < N; ++i) {
                const float across = IS_2D ? 0 : add_across(f[1], i, 0);
                UNROLLED for (int s = 0; s < SUMS; ++s) {
                    const int j = (SUMS - 1 - s) * DOWN + d;
                    if constexpr (IS_2D) sums[s][i] = add_across(f[j], i, sums[s][i]);
                    else sums[s][i] = fma(f[0][j], across, sums[s][i]);
                }
            }
        }
        UNROLLED for (int u = 0; u < UP; ++u) writer.write(row + u, sums[u]);
    }
    writer.repair();
}

template <class Item, size_t K = 0>
static KernelFunction by_size(const Launch& launch) {
    constexpr FirSize size = FIR_SIZES[K];
    if constexpr (K + 1 < std::size(FIR_SIZES)) {
        const bool is_2d = launch.summation == FILTER_2D;
        if (!size.holds(launch.down.up, launch.down.down, launch.width, is_2d)) return by_size<Item, K + 1>(launch);
    }
    return fir<Item, size.up, size.down, size.taps, size.is_2d, size.items()>;
}

KernelFunction fir_kernel(const Launch& launch) {
    return for_float_item(launch, [&](auto item) { return by_size<decltype(item)>(launch); });
}

}  // namespace fastresample
