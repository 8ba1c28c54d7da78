// Plain kernels for votes and for the best class. A thread takes one output at a time.
#include "convert.cuh"
#include "kernels.h"

namespace fastresample {

INLINE int64_t first_output() { return int64_t(blockIdx.x) * THREADS + threadIdx.x; }

INLINE char* target_of(const Launch& launch, char* target, int64_t output) {
    ROLLED for (int k = 0; k < launch.rank; ++k) {
        target += output % launch.dimensions[k].length * launch.dimensions[k].target_stride;
        output /= launch.dimensions[k].length;
    }
    return target;
}

// Calls `use` with the address and the weight of each of an output's taps.
template <class Use>
INLINE void for_each_tap(const Launch& launch, const char* tables, const char* source, int64_t output, Use use) {
    ROLLED for (int64_t tap = 0;; ++tap) {
        const char* address = source;
        double weight = 1;
        int64_t outputs = output, taps = tap;
        ROLLED for (int k = 0; k < launch.rank; ++k) {
            const Dimension& dimension = launch.dimensions[k];
            int64_t index = outputs % dimension.length;
            outputs /= dimension.length;
            if (dimension.spans) {
                const Taps own = load<Taps>(tables + dimension.spans + index * sizeof(Taps));
                const int64_t place = taps % own.count;
                weight *= load<double>(tables + launch.passes[0].weights + (own.weight + place) * sizeof(double));
                index = own.first + place;
                taps /= own.count;
            }
            address += index * dimension.source_stride;
        }
        if (taps) return;
        use(address, weight);
    }
}

// An id as a key that sorts as it does.
INLINE uint64_t key_at(const char* address, int type) {
    uint64_t key = 0;
    with_type<double>(type, [&](auto kind) {
        using Id = decltype(kind);
        if constexpr (std::is_integral_v<Id>) key = uint64_t(load<Id>(address)) ^ uint64_t(std::is_signed_v<Id>) << 63;
    });
    return key;
}

INLINE void store_integer(char* address, uint64_t value, int size) {
    if (size == 1) store(address, uint8_t(value));
    if (size == 2) store(address, uint16_t(value));
    if (size == 4) store(address, uint32_t(value));
    if (size == 8) store(address, value);
}

// It weighs the ids in rising order: once to find the largest sum, and again until one comes close to that.
__global__ void __launch_bounds__(THREADS)
    vote(const __grid_constant__ Launch launch, const char* tables, const char* source, char* target) {
    ROLLED for (int64_t output = first_output(); output < launch.outputs; output += int64_t(launch.blocks) * THREADS) {
        double most = 0;
        uint64_t key = 0;
        ROLLED for (bool is_first_round = true;;) {
            double sum = 0;
            uint64_t next = key;
            for_each_tap(launch, tables, source, output, [&](const char* address, double weight) {
                const uint64_t found = key_at(address, launch.source_type);
                if (found == key) sum += weight;
                if (found > key && (next == key || found < next)) next = found;
            });
            if (!is_first_round && (next == key || (sum > 0 && sum > most - launch.tie))) break;
            most = sum > most ? sum : most;
            is_first_round &= next != key;
            key = next != key ? next : 0;
        }
        const bool is_signed = launch.source_type % 2 == INT8;
        store_integer(target_of(launch, target, output), key ^ uint64_t(is_signed) << 63, launch.item_size);
    }
}

// `scratch` has one class's scores with no gaps, and after those the best so far as float64.
__global__ void __launch_bounds__(THREADS)
    keep_best(const __grid_constant__ Launch launch, const char*, const char* scratch, char* target) {
    ROLLED for (int64_t output = first_output(); output < launch.outputs; output += int64_t(launch.blocks) * THREADS) {
        char* kept = const_cast<char*>(scratch) + launch.best_offset + output * sizeof(double);
        double score = 0;
        with_type<double>(launch.source_type, [&](auto kind) {
            score = widen<double>(load<decltype(kind)>(scratch + output * sizeof(kind)));
        });
        if (launch.class_index) {
            const double best = load<double>(kept);
            if (score <= best || best != best) continue;
        }
        store(kept, score);
        store_integer(target_of(launch, target, output), launch.class_index, launch.item_size);
    }
}

KernelFunction labels_kernel(const Launch& launch) { return launch.kernel == VOTE ? vote : keep_best; }

}  // namespace fastresample
