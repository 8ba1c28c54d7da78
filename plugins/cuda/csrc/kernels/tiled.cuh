// The general kernel: a block loads a tile into shared memory, runs one or two passes there, and stores it.
#pragma once

#include "samples.cuh"
#include "sums.cuh"

namespace fastresample {

// A tile in shared memory.
template <class Work, int K>
struct Buffer {
    using Sample = Pack<Work, K>;
    Sample* samples;
    const Box& box;

    INLINE int pitch() const { return 4 * box.quads.value; }
    INLINE int plane_pitch() const { return pitch() * box.rows.value; }
    INLINE Sample* at(int plane, int row, int x) const { return samples + plane * plane_pitch() + row * pitch() + x; }
};

template <int N, class Work, int K>
INLINE Pack<Work, N * K> gather(const Pack<Work, K>* samples, int step) {
    Pack<Work, N * K> lanes;
    UNROLLED for (int i = 0; i < N * K; ++i) lanes[i] = load<Work>(&samples[i / K * step][i % K]);
    return lanes;
}

template <int N, class Work, int K>
INLINE void scatter(Pack<Work, K>* samples, int step, const Pack<Work, N * K>& lanes) {
    UNROLLED for (int i = 0; i < N * K; ++i) store(&samples[i / K * step][i % K], lanes[i]);
}

// A thread takes N neighbours from each of four rows, to have four loads in flight.
template <int N, class Work>
INLINE void load_values(const Tile& tile, const Buffer<Work, 1>& to) {
    const int64_t stride = tile.launch.dimensions[ROWS].source_stride;
    tile.for_each<N, 4>(to.box, tile.size.plane, [&](const Point& point, int x) {
        if (!point.within(tile.source_size)) return;
        const char* address = tile.source_at(point);
        const int last = tile.source_size.row - 1 - point.row;
        with_type<Work>(tile.launch.source_type, [&](auto type) {
            using Items = Pack<decltype(type), N>;
            Items items[4] = {};
            UNROLLED for (int r = 0; r < 4; ++r) {
                if (r <= last) items[r] = load<Items>(address + r * stride);
            }
            UNROLLED for (int r = 0; r < 4; ++r) {
                Pack<Work, N> values;
                UNROLLED for (int i = 0; i < N; ++i) values[i] = widen<Work>(items[r][i]);
                if (r <= last) store(to.at(point.plane, point.row + r, x), values);
            }
        });
    });
}

template <class Work, int K>
INLINE void load_tile(const Tile& tile, const Buffer<Work, K>& to) {
    if constexpr (K == 1) {
        tile.launch.reads_packs ? load_values<4>(tile, to) : load_values<1>(tile, to);
    } else {
        tile.for_each<1, 1>(to.box, tile.size.plane, [&](const Point& point, int x) {
            if (!point.within(tile.source_size)) return;
            const char* address = tile.source_at(point);
            *to.at(point.plane, point.row, x) = read_sample<Work, K>(tile, address, tile.channel_at(point));
        });
    }
}

template <int N, class Work, int K>
INLINE void store_tile(const Tile& tile, const Buffer<Work, K>& from) {
    tile.for_each<N, 1>(from.box, tile.size.plane, [&](const Point& point, int x) {
        if (!point.within(tile.size)) return;
        write_samples<N, K>(tile, point, load<Pack<Work, N * K>>(from.at(point.plane, point.row, x)));
    });
}

// The lanes are four neighbours in a line. Those past its end work on padding, which is never stored.
template <class Work, int K>
INLINE void pass_down(const Tile& tile, const Pass& pass, const Buffer<Work, K>& from, const Buffer<Work, K>& to) {
    tile.for_each<4, 1>(to.box, tile.size.plane, [&](const Point& point, int x) {
        if (point.row >= tile.size.row) return;
        const Taps taps = tile.taps(pass, point);
        const auto fetch = [&](int k) { return load<Pack<Work, 4 * K>>(from.at(point.plane, taps.first + k, x)); };
        store(to.at(point.plane, point.row, x), weigh<4 * K, Work, K == 1>(tile, pass, taps, fetch));
    });
}

// The lanes are four lines. Buffers hold a multiple of four, whichever planes they belong to.
template <class Work, int K>
INLINE void pass_across(const Tile& tile, const Pass& pass, const Buffer<Work, K>& from, const Buffer<Work, K>& to) {
    const int channels = tile.launch.channels.value;
    const int count = (tile.size.plane * to.box.rows.value + 3) / 4 * to.box.line.value;
    ROLLED for (int item = threadIdx.x; item < count; item += THREADS) {
        Point point = {};
        int group = item;
        const int x = point.column = split(group, to.box.line);
        point.channel = split(point.column, tile.launch.channels);
        if (point.column >= tile.size.column) continue;
        const Taps taps = tile.taps(pass, point);
        const auto* line = from.at(0, 4 * group, point.channel);
        const auto fetch = [&](int k) { return gather<4>(line + (taps.first + k) * channels, from.pitch()); };
        scatter<4>(to.at(0, 4 * group, x), to.pitch(), weigh<4 * K, Work, K == 1>(tile, pass, taps, fetch));
    }
}

// The lanes are N planes.
template <int N, class Work, int K>
INLINE void pass_jointly(const Tile& tile, const Buffer<Work, K>& from, const Buffer<Work, K>& to) {
    const Pass* passes = tile.launch.passes;
    const Point steps = {1, int(tile.launch.channels.value), from.pitch(), 0};
    const int outer_step = steps.along(passes[0].role), inner_step = steps.along(passes[1].role);
    tile.for_each<1, 1>(to.box, (tile.size.plane + N - 1) / N, [&](const Point& point, int x) {
        if (point.row >= tile.size.row || point.column >= tile.size.column) return;
        const Taps outer = tile.taps(passes[0], point), inner = tile.taps(passes[1], point);
        const auto* plane = from.at(N * point.plane, 0, point.channel);
        const auto fetch = [&](int j, int k) {
            const int offset = (outer.first + j) * outer_step + (inner.first + k) * inner_step;
            return gather<N>(plane + offset, from.plane_pitch());
        };
        const Pack<Work, N * K> sums = weigh_jointly<N * K, Work>(tile, outer, inner, fetch);
        scatter<N>(to.at(N * point.plane, point.row, x), to.plane_pitch(), sums);
    });
}

template <class Work, int K>
__global__ void GENERAL_BOUNDS(sizeof(Work) * K)
    tiled(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    const Tile tile(launch, tables, source, target);
    auto* const first = reinterpret_cast<Pack<Work, K>*>(shared_memory);
    auto* const second = first + launch.second_buffer;
    const bool is_joint = launch.summation >= JOINT;
    const int steps = is_joint ? 1 : launch.pass_count;

    load_tile(tile, Buffer<Work, K>{first, launch.source});
    __syncthreads();
    ROLLED for (int step = 0; step < steps; ++step) {
        const Buffer<Work, K> from = {step ? second : first, step ? launch.middle : launch.source};
        const Buffer<Work, K> to = {step ? first : second, step ? launch.target : launch.middle};
        const Pass& pass = launch.passes[step];
        if (!is_joint) {
            pass.role == ROWS ? pass_down(tile, pass, from, to) : pass_across(tile, pass, from, to);
        } else if constexpr (!is_fixed<Work>) {
            const bool has_lanes = K == 1 && launch.dimensions[PLANES].tile % 4 == 0;
            has_lanes ? pass_jointly<4>(tile, from, to) : pass_jointly<1>(tile, from, to);
        }
        __syncthreads();
    }
    const Buffer<Work, K> result = {steps == 2 ? first : second, launch.target};
    if constexpr (K == 1) {
        if (launch.writes_packs) return store_tile<4>(tile, result);
    }
    store_tile<1>(tile, result);
}

}  // namespace fastresample
