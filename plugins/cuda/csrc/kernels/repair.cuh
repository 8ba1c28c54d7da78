// A kernel whose tap count is a constant pads its weights with zeros. A zero weight's sample must not be used, but
// that only shows where the sample is not finite, and then the result is NaN. So such a kernel watches for values that
// are not finite, and if it saw any, makes the NaNs among its outputs again, tap by tap.
#pragma once

#include "convert.cuh"

namespace fastresample {

// It takes one instruction for two values. Huge finite ones may trip it too, which only costs time.
struct Watch {
    float products = 0;

    template <int N>
    INLINE void see(const Pack<float, N>& values) {
        UNROLLED for (int i = 0; i < N; i += 2) products = fma(values[i], values[(i + 1) % N], products);
    }

    INLINE bool is_tripped() const { return !(fabs(products) < INFINITY); }
};

// Goes down one column of a tile. `exact` takes a row of the whole target.
template <class Item, class Exact>
INLINE void repair_column(const Tile& tile, char* top, Exact exact) {
    ROLLED for (int row = 0; row < tile.size.row; ++row, top += tile.launch.dimensions[ROWS].target_stride) {
        const float written = widen<float>(load<Item>(top));
        if (written != written) store(top, narrow<Item>(exact(tile.start.row + row)));
    }
}

}  // namespace fastresample
