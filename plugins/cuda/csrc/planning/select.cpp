// The launch for nearest neighbours.
#include <numeric>

#include "strips.h"

namespace fastresample {
namespace {

View in_bytes(View view) {
    view.shape.push_back(view.itemsize);
    view.strides.push_back(view.itemsize = 1);
    return view;
}

// Returns the most bytes that can move at once, and restates `merged` in that unit. An RGBA pixel is one unit.
int into_units(Extents& merged, int alignment) {
    if (merged.empty() || merged[0].axis >= 0 || merged[0].source_stride != 1 || merged[0].target_stride != 1) return 1;
    int64_t unit = std::gcd(int64_t(alignment), merged[0].length);
    for (size_t k = 1; k < merged.size(); ++k) {
        unit = std::gcd(unit, std::gcd(merged[k].source_stride, merged[k].target_stride));
    }
    const int64_t count = merged[0].length / unit;
    if (count == 1) merged.erase(merged.begin());
    else merged[0] = {count, count, unit, unit};
    return int(unit);
}

}  // namespace

void plan_select(const Request& request) {
    const std::vector<Sweep>& sweeps = request.plan.sweeps;
    View target = in_bytes(request.target);
    Extents merged = merge(in_bytes(request.source), target, axes_of(sweeps));
    const int unit = target.itemsize = into_units(merged, std::min(request.source.alignment, target.alignment));
    const Extents extents = by_role(merged);

    int n = unit <= 4 ? 4 : 1;
    TileSize tile = strip_across(request, extents, THREADS * n, unit, n);
    if (n > 1 && !has_packs(extents, tile[CHANNELS], target, TARGET, n)) {
        tile = strip_across(request, extents, THREADS, unit, n = 1);
    }
    set_strip_rows(request, extents, tile, 0, SELECT_ROWS);
    Launch& launch = add_strips(request, SELECT, extents, tile, tile[CHANNELS] * tile[COLUMNS] * tile[PLANES] / n);
    launch.item_size = unit;
    launch.writes_packs = n > 1;

    Tables& tables = request.schedule.tables;
    for (const Sweep& sweep : sweeps) {
        const auto is_its = [&](const Extent& extent) { return extent.axis == sweep.axis; };
        const auto role = std::find_if(extents.begin(), extents.end(), is_its) - extents.begin();
        if (role < TILE_RANK) {
            std::copy_n(sweep.first, sweep.outputs, tables.add<int>(launch.passes[role == ROWS].taps, sweep.outputs));
        } else {
            Span* spans = tables.add<Span>(launch.dimensions[role].spans, sweep.outputs);
            for (int i = 0; i < sweep.outputs; ++i) spans[i] = {sweep.first[i], 1};
        }
    }
}

}  // namespace fastresample
