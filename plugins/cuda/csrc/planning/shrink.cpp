// The launch for kernels/shrink.cu, which reads each source row once.
#include "strips.h"
#include "sweeps.h"

namespace fastresample {
namespace {

// In a tile's line. More would not fit in 48 KB beside the rows.
constexpr int MOST_OUTPUTS = 1280;

// The most outputs that are started but not finished when a row is read.
int sums_under_way(const std::vector<Rows>& reach) {
    int most = 1;
    for (int i = 0, oldest = 0; i < int(reach.size()); ++i) {
        while (oldest < i && reach[oldest].stop <= reach[i].start) ++oldest;
        most = std::max(most, i - oldest + 1);
    }
    return most;
}

// For each source row, its weights in the oldest output that is not finished and in those that follow.
Pass pass_by_source_rows(const Sweep& sweep, const std::vector<Rows>& reach, int sums, Tables& tables) {
    Pass pass = sweep.arithmetic;
    std::copy(reach.begin(), reach.end(), tables.add<Rows>(pass.taps, reach.size()));
    const size_t pitch = padded_width(sums);
    uint32_t* weights = tables.add<uint32_t>(pass.weights, reach.back().stop * pitch);
    for (int i = 0; i < sweep.outputs; ++i) {
        const auto* given = reinterpret_cast<const uint32_t*>(sweep.weights) + size_t(i) * sweep.pitch;
        const int first = sweep.first[i], stop = first + sweep.count[i];
        for (int oldest = std::max(i - sums + 1, 0), y = first; y < stop; ++oldest) {
            for (const int end = std::min(reach[oldest].stop, stop); y < end; ++y) {
                weights[y * pitch + i - oldest] = given[y - first];
            }
        }
    }
    return pass;
}

}  // namespace

bool plan_shrink(const Request& request, const Extents& extents, const Sweep& down, const Sweep& across) {
    for (const Sweep* sweep : {&down, &across}) {
        if (sweep->arithmetic.may_overflow || sweep->arithmetic.product_shift || sweep->repeats_last) return false;
    }
    const std::vector<Rows> rows = reach_of(down, int(extents[ROWS].source_length));
    const int sums = int(round_up(sums_under_way(rows), 2));
    if (sums > MOST_WIDTH) return false;

    // Long taps leave room for fewer channels.
    const int item_bytes = request.source.itemsize, in_a_pack = item_bytes == 4 ? 4 : 8;
    const int room = THREADS * SHRINK_ITEMS / 8 / across.width * item_bytes;
    const int channel_bytes =
        std::clamp(room / SECTOR_BYTES * SECTOR_BYTES, SECTOR_BYTES, request.hardware.channel_bytes);
    const int channels = even_part(extents[CHANNELS].length, channel_bytes / item_bytes, in_a_pack);
    const bool reads_packs = has_packs(extents, channels, request.source, SOURCE, in_a_pack);
    const bool is_in_blocks =
        down.arithmetic.block || across.arithmetic.block || (!reads_packs && request.plan.working != UINT8);
    const int owned = is_in_blocks ? std::max(SHRINK_ITEMS / 2, reads_packs ? in_a_pack : 1) : SHRINK_ITEMS;
    const int most_items = request.hardware.threads * owned, most_columns = most_items / channels;

    const int source_columns = int(extents[COLUMNS].source_length);
    const std::vector<Rows> columns = reach_of(across, source_columns);
    Spans spans = {columns, source_columns, reads_packs ? column_group(extents, in_a_pack) : 1, across.outputs};
    const double ratio = double(spans.longest()) / across.outputs;
    const bool is_sparse = ratio > 2 * across.width && ratio * channels * item_bytes > 4 * SECTOR_BYTES;
    if (is_sparse) return false;
    spans.size = even_part(across.outputs, MOST_OUTPUTS / channels, 1);
    while (spans.longest() > most_columns) {
        const double fitting = std::min((most_columns - across.width - spans.group) / ratio, spans.size - 1.0);
        // Otherwise tiles would mostly read what their neighbours do.
        if (fitting < 1 || fitting * ratio < across.width) return false;
        spans.size = even_part(across.outputs, int64_t(fitting), 1);
    }
    const int line = spans.longest() * channels;
    const int planes = std::min(most_items / line, MOST_OUTPUTS / (spans.size * channels));
    TileSize tile = {channels, spans.size, 1, even_part(extents[PLANES].length, planes, 1)};
    if (!has_short_offsets(extents, tile)) return false;
    set_strip_rows(request, extents, tile, sums - 1, SHRINK_ROWS);

    Launch& launch = add_strips(request, SHRINK, extents, tile, int(divide_up(line * tile[PLANES], owned)));
    launch.width = sums;
    launch.reads_packs = reads_packs;
    launch.source = box_of(line, 1);
    launch.second_buffer = launch.threads * owned / WARP * SHRINK_PITCH * 4;
    launch.shared_bytes = launch.second_buffer + spans.size * channels * tile[PLANES] * int(sizeof(ShrinkOutput));
    if (rows.back().stop - rows[0].start > int64_t(down.width) * down.outputs) launch.rows_ahead = 0;
    Tables& tables = request.schedule.tables;
    launch.dimensions[COLUMNS].spans = spans.add_to(tables);
    launch.passes[0] = pass_by_source_rows(down, rows, sums, tables);
    launch.passes[1] = general_pass(across, COLUMNS, 4, tables);
    return true;
}

}  // namespace fastresample
