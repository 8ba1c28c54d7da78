// The launches of the general kernels: two passes to a launch where that pays, with scratch between.
#include <algorithm>

#include "planners.h"
#include "tiling.h"

namespace fastresample {
namespace {

// The model prices all traffic alike, but where tiles overlap it comes from the cache, and scratch does not.
constexpr double LEAST_SPLIT_GAIN = 1.5;

using Sweeps = std::vector<Sweep>;
using Chain = std::vector<Tiler>;

Chain chain_for(const Request& request, const Sweeps& sweeps, const View& source, const View& target);

Chain split(const Request& request, const Sweeps& sweeps, size_t count, const View& source, const View& target) {
    const Sweeps early(sweeps.begin(), sweeps.begin() + count), late(sweeps.begin() + count, sweeps.end());
    View scratch = {source.shape, source.strides, sample_bytes(request.plan), WIDEST_ACCESS};
    for (const Sweep& sweep : early) scratch.shape[sweep.axis] = sweep.outputs;
    int64_t stride = scratch.itemsize;
    for (const int axis : innermost_first(request.source, request.target)) {
        scratch.strides[axis] = stride;
        stride *= scratch.shape[axis];
    }
    Chain chain = chain_for(request, early, source, scratch);
    for (Tiler& link : chain_for(request, late, scratch, target)) chain.push_back(std::move(link));
    return chain;
}

Chain chain_for(const Request& request, const Sweeps& sweeps, const View& source, const View& target) {
    if (sweeps.size() > 2) return split(request, sweeps, sweeps.size() - 2, source, target);
    Chain fused;
    const double time = fused.emplace_back(request.plan, sweeps, source, target, request.hardware).best.time;
    const double least_split_time = 2 * request.hardware.wave * BLOCK_TIME + size_of(source) + size_of(target);
    if (sweeps.size() < 2 || request.plan.summation >= JOINT || time <= 2 * least_split_time) return fused;
    Chain apart = split(request, sweeps, 1, source, target);
    return std::move(LEAST_SPLIT_GAIN * (apart[0].best.time + apart[1].best.time) < time ? apart : fused);
}

// A table of `values`, which are rounded to `Given` and held in the working type. Fixed point has float32.
template <class Given>
Table add_numbers(const Request& request, const std::vector<double>& values) {
    Table table;
    const auto fill = [&](auto* to) {
        for (const double value : values) *to++ = Given(value);
    };
    if (request.plan.working == FLOAT64) fill(request.schedule.tables.add<double>(table, values.size()));
    else fill(request.schedule.tables.add<float>(table, values.size()));
    return table;
}

void set_stages(const Request& request, const View& source, Launch& launch) {
    const Plan& plan = request.plan;
    launch.has_alpha = plan.has_alpha, launch.has_light = plan.has_light, launch.has_nodata = plan.has_nodata;
    launch.opacity_channel = plan.channel_axis < 0 ? -1 : source.shape[plan.channel_axis] - 1;
    launch.channel_stride = plan.channel_axis < 0 ? 0 : source.strides[plan.channel_axis];
    launch.least_opacity = plan.least_opacity, launch.by_reciprocal = plan.by_reciprocal;
    launch.nodata = plan.nodata;
    if (!plan.has_light) return;
    const double full = plan.light.full;
    const Table decode = add_numbers<float>(request, plan.decode), encode = add_numbers<float>(request, plan.encode);
    launch.light = {
        full,   1 / (1.055 * full),      0.04045 * full,          1 / (12.92 * full),      12.92 * full, decode,
        encode, int(plan.decode.size()), int(plan.encode.size()), plan.light.skips_opacity,
    };
}

void set_result(const Request& request, Launch& launch) {
    const Plan& plan = request.plan;
    const bool is_fixed = plan.working == UINT8;
    // Fixed point rounds to uint8's range, and only then takes int8's 128 off.
    launch.format = format_of(is_fixed ? UINT8 : plan.type, plan.saturates);
    launch.format.type = plan.type;
    launch.ends_in_int32 = is_fixed && !plan.sweeps.empty() && plan.sweeps.back().arithmetic.result.type == INT32;
    launch.factors = add_numbers<double>(request, plan.factors);
    launch.factor_count = int(plan.factors.size());
    if (!plan.lookup) return;
    const size_t bytes = request.target.shape[plan.channel_axis] * 256 * plan.lookup_item_size;
    std::copy_n(plan.lookup, bytes, request.schedule.tables.add<char>(launch.lookup, bytes));
    launch.item_size = plan.lookup_item_size;
}

void set_shared_memory(const Request& request, const Tiler& link, Launch& launch) {
    const Tiling& tiling = link.best;
    launch.source = box_of(int(tiling.source.line), int(tiling.source.rows));
    launch.middle = box_of(int(tiling.middle.line), int(tiling.middle.rows));
    launch.second_buffer = tiling.buffers[0];
    launch.shared_bytes = (tiling.buffers[0] + tiling.buffers[1]) * sample_bytes(request.plan);
    for (const Sweep& sweep : link.sweeps) {
        const Role role = link.role_of(sweep);
        launch.dimensions[role].spans = link.spans(role, tiling.tile[role]).add_to(request.schedule.tables);
    }
    if (is_staged(request.plan)) return;
    launch.reads_packs = has_packs(link.extents, tiling.tile[CHANNELS], link.source, SOURCE, 4);
    launch.writes_packs = !launch.lookup && has_packs(link.extents, tiling.tile[CHANNELS], link.target, TARGET, 4);
}

}  // namespace

void plan_general(const Request& request, const Sweeps& sweeps) {
    const Plan& plan = request.plan;
    const Chain chain = chain_for(request, sweeps, request.source, request.target);
    for (const Tiler& link : chain) {
        Launch& launch = add_launch(request.schedule, link.best.kernel, link.extents, link.best.tile);
        launch.working = plan.working, launch.summation = plan.summation, launch.rounding = plan.rounding;
        launch.source_type = &link == &chain.front() ? plan.source_type : SAMPLES;
        for (const Sweep& sweep : link.sweeps) {
            const Pass pass = general_pass(sweep, link.role_of(sweep), working_bytes(plan), request.schedule.tables);
            launch.passes[launch.pass_count++] = pass;
        }
        set_stages(request, link.source, launch);
        if (&link == &chain.back()) {
            set_result(request, launch);
        } else {
            launch.format = format_of(SAMPLES);
            request.schedule.steps.back().scratch_bytes = size_of(link.target) * link.target.itemsize;
        }
        if (launch.kernel == TILED) set_shared_memory(request, link, launch);
    }
}

}  // namespace fastresample
