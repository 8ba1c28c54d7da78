// The factors and filter sizes that fir.cu is compiled for. A call gets the first that holds its filter.
#pragma once

#include <iterator>

#include "../launch.h"

namespace fastresample {

constexpr int MOST_FIR_ITEMS = 4;
// Two rows of a block's outputs.
constexpr int FIR_SHARED_BYTES = 2 * THREADS * MOST_FIR_ITEMS * sizeof(float);

struct FirSize {
    int up, down, taps;
    bool is_2d;

    // The outputs in a row that a thread owns. Their samples must not pass 32, and their sums must fit its registers.
    constexpr int items() const { return down == 4 || (up * down == 1 && taps > 12) ? 2 : MOST_FIR_ITEMS; }

    constexpr bool holds(int other_up, int other_down, int other_taps, bool other_is_2d) const {
        return up == other_up && down == other_down && taps >= other_taps && is_2d == other_is_2d;
    }
};

// StyleGAN2 has 4 taps, and StyleGAN3 has 6 for each unit of the factor.
constexpr FirSize FIR_SIZES[] = {
    {1, 1, 4, false}, {1, 1, 12, false}, {1, 1, 24, false}, {1, 1, 4, true}, {1, 1, 8, true},
    {2, 1, 4, false}, {2, 1, 12, false}, {2, 1, 24, false}, {2, 1, 4, true}, {2, 1, 8, true},
    {1, 2, 4, false}, {1, 2, 12, false}, {1, 2, 24, false}, {1, 2, 4, true}, {1, 2, 8, true},
    {4, 1, 8, false}, {4, 1, 24, false}, {4, 1, 8, true},
    {1, 4, 8, false}, {1, 4, 24, false}, {1, 4, 8, true},
};

}  // namespace fastresample
