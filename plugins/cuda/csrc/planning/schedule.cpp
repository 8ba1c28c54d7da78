// Chooses the kernels for a plan.
#include <stdexcept>
#include <string>

#include "planners.h"
#include "strips.h"
#include "sweeps.h"

namespace fastresample {
namespace {

void check_alignment(const char* name, const View& view) {
    bool is_aligned = view.alignment % view.itemsize == 0;
    for (size_t k = 0; k < view.shape.size(); ++k)
        is_aligned &= view.shape[k] == 1 || view.strides[k] % view.itemsize == 0;
    if (is_aligned) return;
    const std::string size = std::to_string(view.itemsize);
    throw std::invalid_argument(name + (" has " + size) + "-byte items that are not aligned: give a copy of it");
}

// Two passes and nothing else, on one of the types that the specialised kernels are compiled for.
bool is_plain(const Plan& plan) {
    if (plan.sweeps.size() != 2 || plan.source_type != plan.type || !plan.factors.empty()) return false;
    if (plan.has_alpha || plan.has_light || plan.has_nodata || plan.lookup) return false;
    const int between = plan.sweeps[0].arithmetic.result.type, last = plan.sweeps[1].arithmetic.result.type;
    if (plan.working == UINT8) return plan.type == UINT8 && last == UINT8;
    const bool rounds_once = between == FLOAT32 && (last == FLOAT32 || last == plan.type);
    return plan.working == FLOAT32 && plan.summation == FUSED && is_short_float(plan.type) && rounds_once;
}

bool plan_specialised(const Request& request, const std::vector<Sweep>& sweeps) {
    if (!request.hardware.specialises || !is_plain(request.plan)) return false;
    const Extents extents = by_role(merge(request.source, request.target, axes_of(sweeps)));
    // The order of the passes is part of the result.
    return (extents[COLUMNS].axis == sweeps[0].axis ? plan_walk : plan_shrink)(request, extents, sweeps[0], sweeps[1]);
}

}  // namespace

Schedule schedule_for(const Plan& plan, const View& source, const View& target, const Hardware& hardware) {
    Schedule schedule;
    // About what the tables will take, since growing would copy them.
    size_t bytes = 1024;
    for (const Sweep& sweep : plan.sweeps) bytes += size_t(sweep.outputs) * (sweep.pitch + 8) * working_bytes(plan);
    schedule.tables.bytes.reserve(bytes);
    const Request request = {plan, source, target, hardware, schedule};
    if (plan.kind == NEAREST) {
        plan_select(request);
        return schedule;
    }
    if (plan.warping.mode != WARP_COPY) {
        check_alignment("x", source);
        check_alignment("out", target);
    }
    if (plan.class_axis >= 0) return schedule_for_best(plan, source, target, hardware);
    if (plan.kind == VOTING) {
        plan_vote(request);
    } else if (plan.kind == WARPING) {
        plan_warp(request);
    } else if (plan.kind == UPFIRDN) {
        plan_upfirdn(request);
    } else if (const std::vector<Sweep> sweeps = sweeps_of(plan); !plan_specialised(request, sweeps)) {
        plan_general(request, sweeps);
    }
    return schedule;
}

}  // namespace fastresample
