// The launches for votes and for the best class.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "planners.h"

namespace fastresample {
namespace {

// A thread for each output, whose last axis is the first dimension.
Launch for_each_output(Kernel kernel, const Plan& plan, const View& source, const View& target) {
    if (target.shape.size() > MOST_DIMENSIONS) throw std::invalid_argument("x has too many axes: reshape it");
    Launch launch = {};
    launch.kernel = kernel;
    launch.source_type = plan.source_type;
    launch.item_size = target.itemsize;
    launch.rank = int(target.shape.size());
    launch.outputs = 1;
    for (int axis = 0; axis < launch.rank; ++axis) {
        launch.dimensions[launch.rank - 1 - axis] = {target.shape[axis], source.strides[axis], target.strides[axis]};
        launch.outputs *= target.shape[axis];
    }
    launch.threads = THREADS;
    launch.blocks = blocks_for(launch.outputs);
    return launch;
}

}  // namespace

void plan_vote(const Request& request) {
    Launch launch = for_each_output(VOTE, request.plan, request.source, request.target);
    launch.tie = request.plan.tie;
    Tables& tables = request.schedule.tables;
    std::vector<double> weights;
    for (const Sweep& sweep : request.plan.sweeps) {
        Taps* taps = tables.add<Taps>(launch.dimensions[launch.rank - 1 - sweep.axis].spans, sweep.outputs);
        for (int i = 0; i < sweep.outputs; ++i) {
            taps[i] = {sweep.first[i], sweep.count[i], int32_t(weights.size())};
            const double* row = reinterpret_cast<const double*>(sweep.weights) + size_t(i) * sweep.pitch;
            weights.insert(weights.end(), row, row + sweep.count[i]);
        }
    }
    std::copy(weights.begin(), weights.end(), tables.add<double>(launch.passes[0].weights, weights.size()));
    request.schedule.steps.push_back({launch, 0});
}

Schedule schedule_for_best(Plan plan, View source, const View& target, const Hardware& hardware) {
    const int axis = plan.class_axis;
    Schedule::Classes classes = {for_each_output(BEST, plan, source, target), source.shape[axis], source.strides[axis]};
    View scores = {target.shape, target.strides, source.itemsize, WIDEST_ACCESS};
    int64_t bytes = scores.itemsize;
    for (size_t k = scores.shape.size(); k--; bytes *= scores.shape[k]) scores.strides[k] = bytes;
    classes.launch.best_offset = (bytes + WIDEST_ACCESS - 1) / WIDEST_ACCESS * WIDEST_ACCESS;
    if (classes.count > 1) source.alignment = int(std::gcd(int64_t(source.alignment), classes.stride));
    source.shape[axis] = 1;
    plan.class_axis = -1;
    Schedule schedule = schedule_for(plan, source, scores, hardware);
    schedule.classes = classes;
    return schedule;
}

}  // namespace fastresample
