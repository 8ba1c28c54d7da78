// Makes a table of a filter that is in device memory, so that the host never reads it.
#include "convert.cuh"
#include "kernels.h"

namespace fastresample {

template <class Work>
__global__ void __launch_bounds__(THREADS) copy_filter(const FilterView filter, char* table, int pitch) {
    const int tap = blockIdx.x * THREADS + threadIdx.x, row = tap / filter.columns, column = tap % filter.columns;
    if (row >= filter.rows) return;
    const char* address = filter.address + row * filter.strides[0] + column * filter.strides[1];
    with_type<double>(filter.type, [&](auto type) {
        const Work weight = widen<double>(load<decltype(type)>(address)) * filter.gain;
        store(table + (row * pitch + column) * sizeof(Work), weight);
    });
}

FilterFunction filter_kernel(int working) { return working == FLOAT64 ? copy_filter<double> : copy_filter<float>; }

}  // namespace fastresample
