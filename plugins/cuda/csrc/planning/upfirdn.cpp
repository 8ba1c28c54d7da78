// The launches for upfirdn2d: kernels/fir.cu if it is compiled for the call, or else the general kernels.
#include <cstring>

#include "../kernels/fir_sizes.h"
#include "strips.h"
#include "sweeps.h"

namespace fastresample {
namespace {

// Long float32 sums drift, so a long filter is summed in blocks.
constexpr int BLOCK = 32, MOST_UNBLOCKED_TAPS = 64;
// fir.cu counts positions in the upsampled source in an int.
constexpr int MOST_POSITION = INT32_MAX / 16;

// The table of one of the plan's filters, in the working type. Zeros pad each of its axes to `least_taps`.
Table add_filter(const Request& request, int index, int least_taps = 1, bool is_transposed = false) {
    const Filter& filter = request.plan.filters[index];
    FilterView view = filter.view;
    if (is_transposed) std::swap(view.rows, view.columns), std::swap(view.strides[0], view.strides[1]);
    const int size = working_bytes(request.plan);
    const int pitch = request.plan.summation == FILTER_2D ? std::max(view.columns, least_taps) : 1;
    Table table;
    char* to = request.schedule.tables.add<char>(table, size_t(std::max(view.rows, least_taps)) * pitch * size);
    if (filter.is_on_device) {
        request.schedule.filter_copies.push_back({view, index, table, pitch});
        return table;
    }
    for (int j = 0; j < view.rows; ++j) {
        for (int k = 0; k < view.columns; ++k) {
            std::memcpy(to + (j * pitch + k) * size, view.address + j * view.strides[0] + k * view.strides[1], size);
        }
    }
    return table;
}

bool plan_fir(const Request& request) {
    const Plan& plan = request.plan;
    const AxisSet axes = AxisSet(1) << plan.filtered_axes[0] | AxisSet(1) << plan.filtered_axes[1];
    Extents extents = by_role(merge(request.source, request.target, axes));
    const int inner = extents[COLUMNS].axis == plan.filtered_axes[1];
    const Filtering &across = plan.filtering[inner], &down = plan.filtering[!inner];
    const bool is_2d = plan.filters.size() == 1;
    const int taps = std::max(across.taps, down.taps);
    const auto holds = [&](const FirSize& size) { return size.holds(down.up, down.down, taps, is_2d); };
    if (!is_short_float(plan.type) || across.up != down.up || across.down != down.down) return false;
    const FirSize* size = std::find_if(std::begin(FIR_SIZES), std::end(FIR_SIZES), holds);
    if (size == std::end(FIR_SIZES)) return false;
    for (const Extent& extent : {extents[COLUMNS], extents[ROWS]}) {
        if (std::max(extent.length, extent.source_length) > MOST_POSITION) return false;
    }
    if (std::max(std::abs(across.before), std::abs(down.before)) > MOST_POSITION) return false;

    const int n = size->items();
    const int lead = (-across.before % across.up + across.up) % across.up;
    // The tile is first worked out in threads. More channels would leave it too few columns to share their samples.
    const int64_t columns = extents[COLUMNS].length + lead;
    extents[COLUMNS].length = divide_up(columns, n);
    TileSize tile = strip_across(request, extents, request.hardware.threads, sizeof(float), 1);
    set_strip_rows(request, extents, tile, size->taps / down.down - 1);
    const int line = tile[CHANNELS] * tile[COLUMNS];
    extents[COLUMNS].length = columns;
    tile[COLUMNS] *= n;
    if (!has_short_offsets(extents, tile)) return false;

    Launch& launch = add_strips(request, FIR, extents, tile, line * tile[PLANES]);
    launch.target = box_of(line, tile[ROWS]);
    launch.summation = plan.summation;
    launch.width = size->taps;
    launch.lead = lead;
    launch.shared_bytes = tile[CHANNELS] * request.target.itemsize < SECTOR_BYTES ? FIR_SHARED_BYTES : 0;
    launch.down = down;
    launch.across = across;
    launch.passes[0].weights = add_filter(request, is_2d ? 0 : !inner, size->taps, is_2d && !inner);
    if (!is_2d) launch.passes[1].weights = add_filter(request, inner, size->taps);
    return true;
}

// An axis as a sweep with only the taps that meet a sample: neither the zeros between samples, nor the padding.
class Phases {
public:
    // The filter's taps along this axis are `pitch` apart.
    Phases(const Request& request, int k, Table filter, int pitch) {
        const Plan& plan = request.plan;
        const auto [taps, up, down, before] = plan.filtering[k];
        const int axis = plan.filtered_axes[k], outputs = int(request.target.shape[axis]);
        const int64_t n = request.source.shape[axis];
        columns_.resize(size_t(3) * outputs);
        int32_t *first = columns_.data(), *count = first + outputs, *starts = count + outputs;
        for (int i = 0; i < outputs; ++i) {
            const int64_t position = int64_t(i) * down - before;
            first[i] = int(std::min(divide_up(std::max<int64_t>(position, 0), up), n));
            const int64_t tap = int64_t(first[i]) * up - position;
            count[i] = int(std::min(divide_up(std::max<int64_t>(taps - tap, 0), up), n - first[i]));
            starts[i] = count[i] ? int(tap * pitch) : 0;
        }
        sweep = {axis, outputs, int(divide_up(taps, up)), 0, first, count, nullptr, starts, false, {}};
        sweep.arithmetic.weights = filter;
        sweep.arithmetic.weight_step = int64_t(up) * pitch;
        sweep.arithmetic.result = format_of(plan.working);
        sweep.arithmetic.block = sweep.width > MOST_UNBLOCKED_TAPS ? BLOCK : 0;
    }

    Sweep sweep;

private:
    std::vector<int32_t> columns_;
};

}  // namespace

void plan_upfirdn(const Request& request) {
    if (request.hardware.specialises && plan_fir(request)) return;
    const Filtering* filtering = request.plan.filtering;
    const bool is_2d = request.plan.filters.size() == 1;
    // A 2-D filter's columns are found from the start of a row, so they need no table.
    const Phases rows(request, 0, add_filter(request, 0), is_2d ? filtering[1].taps : 1);
    const Phases columns(request, 1, is_2d ? 0 : add_filter(request, 1), 1);
    // The pass along the last axis is the dearer one, so it runs where there are fewer rows.
    if (is_2d || filtering[0].down >= filtering[0].up) plan_general(request, {rows.sweep, columns.sweep});
    else plan_general(request, {columns.sweep, rows.sweep});
}

}  // namespace fastresample
