// Tells the warp kernels about the arrays.
#include <algorithm>
#include <stdexcept>

#include "planners.h"
#include "sweeps.h"

namespace fastresample {

void plan_warp(const Request& request) {
    const auto& [plan, given, target, hardware, schedule] = request;
    Warping& warping = schedule.warping = plan.warping;
    // The position gradient's arrays have a first axis for the coordinates, which the kernel is not told of.
    const bool is_transposed = warping.mode == TRANSPOSED, has_components = warping.mode == POSITION_GRADIENT;
    const View &source = is_transposed ? target : given, &result = is_transposed ? given : target;
    warping.dimension_count = int(target.shape.size()) - has_components;
    if (warping.dimension_count > MOST_DIMENSIONS) throw std::invalid_argument("x has too many axes: reshape it");
    warping.item_size = source.itemsize;
    warping.format = format_of(plan.type);
    warping.nodata = plan.nodata;
    warping.component_stride = target.strides[0];
    warping.outputs = warping.planes = warping.samples = 1;
    for (int axis = warping.dimension_count - 1; axis >= 0; --axis) {
        WarpDimension& dimension = warping.dimensions[axis];
        const int own = axis + has_components;
        dimension.warped = -1;
        for (int k = 0; k < warping.rank; ++k) {
            if (warping.axes[k].axis == axis) dimension.warped = k;
        }
        dimension.is_summed = has_components && dimension.warped < 0 && !(warping.is_stack && axis == 0);
        dimension.source_length = source.shape[own];
        dimension.length = dimension.is_summed ? source.shape[own] : result.shape[own];
        // A source of length 1 serves every entry of a stack.
        const int64_t stride = is_transposed ? warping.samples * int64_t(sizeof(Accumulator)) : source.strides[own];
        dimension.source_stride = source.shape[own] > 1 ? stride : 0;
        dimension.result_stride = result.strides[own];
        dimension.gradient_stride = target.strides[own];
        warping.samples *= dimension.source_length;
        (dimension.is_summed ? warping.planes : warping.outputs) *= dimension.length;
    }
    warping.blocks = blocks_for(std::max(warping.outputs, is_transposed ? warping.samples : 0));
    std::copy(plan.fill.begin(), plan.fill.end(), schedule.tables.add<char>(warping.fill, plan.fill.size()));
}

}  // namespace fastresample
