// The launch for kernels/walk.cu, where every output has the same few taps.
#include <cstring>

#include "strips.h"
#include "sweeps.h"

namespace fastresample {
namespace {

const uint32_t* weights_of(const Sweep& sweep, int output) {
    return reinterpret_cast<const uint32_t*>(sweep.weights) + size_t(output) * sweep.pitch;
}

bool repeats_a_sample(const Sweep& sweep, int output) {
    const uint32_t* weights = weights_of(sweep, output);
    const auto is_used = [](uint32_t weight) { return weight != 0; };
    return sweep.repeats_last && std::any_of(weights + sweep.count[output], weights + sweep.width, is_used);
}

// The rows' taps as the kernel takes them. It repeats the rows at both edges, and never goes back up.
struct RowTaps {
    struct Output {
        int first, count, window;
    };
    std::vector<Output> outputs;
    int width = 1;

    RowTaps(const Sweep& sweep, int rows) : outputs(sweep.outputs) {
        for (int i = sweep.outputs - 1, window = rows; i >= 0; --i) {
            int first = sweep.first[i], count = sweep.count[i];
            if (repeats_a_sample(sweep, i)) {
                if (first + count == 1) first = 1 - sweep.width;
                else if (first + count < rows) width = INT32_MAX;
                count = sweep.width;
            }
            if (count) window = std::min(window, first), width = std::max(width, first + count - window);
            outputs[i] = {count ? first : window, count, window};
        }
    }
};

// `place(i)` gives an output's taps, and where its window of WIDTH samples starts.
template <int WIDTH, class Place>
Pass windowed_pass(const Sweep& sweep, Tables& tables, Place place) {
    Pass pass = sweep.arithmetic;
    tables.add<int>(pass.taps, sweep.outputs);
    uint32_t* weights = tables.add<uint32_t>(pass.weights, size_t(sweep.outputs) * padded_width(WIDTH));
    int* windows = reinterpret_cast<int*>(&tables.bytes[pass.taps]);
    for (int i = 0, outputs = sweep.outputs; i < outputs; ++i, weights += padded_width(WIDTH)) {
        const auto [first, count, window] = place(i);
        windows[i] = window;
        // The weights past a count are zero, and a copy of a constant size is far quicker.
        if (first == window && sweep.pitch >= WIDTH) std::memcpy(weights, weights_of(sweep, i), 4 * WIDTH);
        else std::copy_n(weights_of(sweep, i), count, weights + first - window);
    }
    return pass;
}

template <class Place>
Pass windowed_pass(const Sweep& sweep, int width, Tables& tables, Place place) {
    switch (width) {
        case 2: return windowed_pass<2>(sweep, tables, place);
        case 4: return windowed_pass<4>(sweep, tables, place);
        case 6: return windowed_pass<6>(sweep, tables, place);
        default: return windowed_pass<8>(sweep, tables, place);
    }
}

}  // namespace

bool plan_walk(const Request& request, const Extents& extents, const Sweep& across, const Sweep& down) {
    const Pass &first = across.arithmetic, &second = down.arithmetic;
    if (std::max(across.width, down.width) > MOST_WIDTH || first.block || second.block) return false;
    if (first.may_overflow || second.may_overflow || first.product_shift) return false;
    if (second.product_shift && second.product_shift != WALK_PRODUCT_SHIFT) return false;
    for (int i = 0; across.repeats_last && i < across.outputs; ++i) {
        if (repeats_a_sample(across, i)) return false;
    }
    const int columns = int(extents[COLUMNS].source_length);
    const RowTaps rows(down, int(extents[ROWS].source_length));
    const int64_t width = round_up(std::max(rows.width, across.width), 2);
    if (width > std::min(MOST_WIDTH, columns)) return false;

    const int item_bytes = request.target.itemsize, in_a_word = 4 / item_bytes;
    TileSize tile = strip_across(request, extents, request.hardware.threads * WALK_ITEMS, item_bytes, in_a_word);
    if (!has_short_offsets(extents, tile)) return false;
    set_strip_rows(request, extents, tile, int(width) - 1);
    const int items = tile[CHANNELS] * tile[COLUMNS] * tile[PLANES];
    Launch& launch = add_strips(request, WALK, extents, tile, int(divide_up(items, WALK_ITEMS)));
    launch.width = int(width);
    launch.writes_packs = has_packs(extents, tile[CHANNELS], request.target, TARGET, in_a_word);
    // Rows that are skipped must not be asked for.
    if (rows.outputs.back().window - rows.outputs[0].window > width * down.outputs) launch.rows_ahead = 0;

    Tables& tables = request.schedule.tables;
    launch.passes[0] = windowed_pass(across, launch.width, tables, [&](int i) {
        return RowTaps::Output{across.first[i], across.count[i], std::min(across.first[i], columns - launch.width)};
    });
    launch.passes[1] = windowed_pass(down, launch.width, tables, [&](int i) { return rows.outputs[i]; });
    return true;
}

}  // namespace fastresample
