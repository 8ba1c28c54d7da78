// Tells the warp kernel about the arrays.
#include <algorithm>
#include <stdexcept>

#include "planners.h"
#include "sweeps.h"

namespace fastresample {

void plan_warp(const Request& request) {
    const auto& [plan, source, target, hardware, schedule] = request;
    if (target.shape.size() > MOST_DIMENSIONS) throw std::invalid_argument("x has too many axes: reshape it");
    Warping& warping = schedule.warping = plan.warping;
    warping.dimension_count = int(target.shape.size());
    warping.item_size = source.itemsize;
    warping.format = format_of(plan.type);
    warping.outputs = 1;
    for (int axis = 0; axis < warping.dimension_count; ++axis) {
        warping.outputs *= warping.lengths[axis] = target.shape[axis];
        warping.source_strides[axis] = source.strides[axis];
        warping.target_strides[axis] = target.strides[axis];
    }
    warping.blocks = blocks_for(warping.outputs);
    std::copy(plan.fill.begin(), plan.fill.end(), schedule.tables.add<char>(warping.fill, plan.fill.size()));
}

}  // namespace fastresample
