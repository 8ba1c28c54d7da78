// A plan of fastresample.plan and the arrays that it runs on, and the launches that the planner makes of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "../kernels/warping.h"
#include "../launch.h"

namespace fastresample {

// In bytes: what a thread can load or store at once.
constexpr int WIDEST_ACCESS = 16;

// For a kernel whose threads each take one output at a time.
inline int blocks_for(int64_t outputs) { return int(std::min<int64_t>((outputs - 1) / THREADS + 1, 1 << 16)); }

struct View {
    std::vector<int64_t> shape, strides;
    int itemsize;
    int alignment;  // The largest power of two, up to WIDEST_ACCESS, that divides the address.
};

// One axis's taps. Output i weighs sample first[i] + k, for k < count[i]. Nearest has only `first`.
struct Sweep {
    int axis, outputs;
    int width;  // The most taps that an output has.
    int pitch;
    const int32_t *first, *count;
    const char* weights;    // A row of `pitch` for each output. If null, `arithmetic` has a filter's table,
    const int32_t* starts;  // and these are where in it each output's weights start.
    bool repeats_last;
    Pass arithmetic;
};

// One of upfirdn2d's filters, which is either in host memory or handed to each run.
struct Filter {
    FilterView view;
    bool is_on_device;
};

enum PlanKind { NEAREST, RESAMPLE, UPFIRDN, VOTING, WARPING };

// Its pointers lead into the Python plan's arrays.
struct Plan {
    int kind, source_type, type, working, summation, rounding;
    bool saturates;
    std::vector<Sweep> sweeps;

    std::vector<double> factors, decode, encode;
    int channel_axis = -1;
    bool has_alpha, by_reciprocal, has_light, has_nodata;
    double least_opacity;
    Light light;
    NoData nodata;
    const char* lookup;
    int lookup_item_size;

    double tie;
    int class_axis = -1;  // If it is set, the rest describes the scores.

    Warping warping;
    std::vector<char> fill;

    std::vector<Filter> filters;
    int filtered_axes[2];
    Filtering filtering[2];
};

// What the planner assumes of a GPU. Tests change it to reach every kernel with small arrays. No result depends on it.
struct Hardware {
    // Blocks that a large GPU runs at once. Fewer take no less time.
    int wave = 512;
    // What a block may have on every GPU without asking for more.
    int shared_bytes = 48 << 10;
    // For a tap that is read from global memory, where moving a float32 takes 1.
    double global_tap_time = 2.0;
    bool specialises = true;

    // The rest shapes the specialised kernels' tiles. It is reasoned from an H100's sizes, and not tuned on one.
    int threads = THREADS;
    // A cache line.
    int channel_bytes = 128;
    // That share their columns' tables.
    int planes = 4;
    // A strip's rows. Within these, there are to be so many waves of blocks that the last one's idle part is small.
    int least_rows = 32, most_rows = 64, waves = 4;
    // Enough to cover the latency of memory.
    int rows_ahead = 4;
};

// All of a program's tables, which go to the device together.
class Tables {
public:
    // Makes room for zeros and sets `table` to their place. The pointer is good until the next call.
    template <class T>
    T* add(Table& table, size_t count) {
        table = count ? bytes.size() : 0;
        bytes.resize(bytes.size() + (count * sizeof(T) + WIDEST_ACCESS - 1) / WIDEST_ACCESS * WIDEST_ACCESS);
        return reinterpret_cast<T*>(bytes.data() + table);
    }

    // Offset 0 stands for no table.
    std::vector<char> bytes = std::vector<char>(WIDEST_ACCESS);
};

// A chain of launches, each of which reads what the last one wrote.
struct Schedule {
    struct Step {
        Launch launch;
        size_t scratch_bytes;  // The size of its result, or 0 for the last, which writes the target.
    };
    // Each run starts by copying a filter that is on the device into its table.
    struct FilterCopy {
        FilterView view;
        int filter;
        Table table;
        int pitch;
    };

    // For an argmax, the steps resize one class at a time, and `launch` follows each.
    struct Classes {
        Launch launch;
        int64_t count, stride;
    };

    Tables tables;
    Classes classes = {};
    Warping warping = {};  // If it has outputs, there are no steps.
    std::vector<FilterCopy> filter_copies;
    std::vector<Step> steps;
};

// Throws std::invalid_argument for arrays that no kernel can walk.
Schedule schedule_for(const Plan& plan, const View& source, const View& target, const Hardware& hardware);

}  // namespace fastresample
