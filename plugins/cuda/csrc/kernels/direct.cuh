// The last resort: a thread makes an output straight from global memory.
//
// It serves taps too long for shared memory, and taps so far apart that most of a tile would go unused.
#pragma once

#include "samples.cuh"
#include "sums.cuh"

namespace fastresample {

template <class Work, int K>
INLINE Pack<Work, K> output_at(const Tile& tile, const Point& point) {
    const Launch& launch = tile.launch;
    const int64_t channel = K == 1 ? 0 : tile.channel_at(point);
    const auto read = [&](const char* address) { return read_sample<Work, K>(tile, address, channel); };
    Point base = point;
    if (launch.dimensions[COLUMNS].is_gathered) base.column = 0;
    if (launch.dimensions[ROWS].is_gathered) base.row = 0;
    const char* origin = tile.source_at(base);
    if (launch.pass_count == 0) return read(origin);

    const Pass &first = launch.passes[0], &last = launch.passes[launch.pass_count - 1];
    const Taps first_taps = tile.taps(first, point), last_taps = tile.taps(last, point);
    const int64_t first_stride = launch.dimensions[first.role].source_stride;
    const int64_t last_stride = launch.pass_count == 2 ? launch.dimensions[last.role].source_stride : 0;
    origin += first_taps.first * first_stride + last_taps.first * last_stride;
    const auto fetch = [&](int j, int k) { return read(origin + j * first_stride + k * last_stride); };
    if constexpr (!is_fixed<Work>) {
        if (launch.summation >= JOINT) return weigh_jointly<K, Work>(tile, first_taps, last_taps, fetch);
    }
    const auto first_pass = [&](int k) {
        return weigh<K, Work, false>(tile, first, first_taps, [&](int j) { return fetch(j, k); });
    };
    return launch.pass_count == 1 ? first_pass(0) : weigh<K, Work, false>(tile, last, last_taps, first_pass);
}

template <class Work, int K>
__global__ void GENERAL_BOUNDS(sizeof(Work) * K)
    direct(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    const Tile tile(launch, tables, source, target);
    tile.for_each<1, 1>(launch.target, tile.size.plane, [&](const Point& point, int) {
        if (point.within(tile.size)) write_samples<1, K>(tile, point, output_at<Work, K>(tile, point));
    });
}

}  // namespace fastresample
