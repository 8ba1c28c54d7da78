// A planner for each family of kernels. Those that return a bool leave the schedule alone if a call is not for them.
#pragma once

#include "geometry.h"
#include "plan.h"

namespace fastresample {

struct Request {
    const Plan& plan;
    const View &source, &target;
    const Hardware& hardware;
    Schedule& schedule;
};

void plan_select(const Request& request);
void plan_vote(const Request& request);
Schedule schedule_for_best(Plan plan, View source, const View& target, const Hardware& hardware);
void plan_warp(const Request& request);
void plan_upfirdn(const Request& request);
bool plan_walk(const Request& request, const Extents& extents, const Sweep& across, const Sweep& down);
bool plan_shrink(const Request& request, const Extents& extents, const Sweep& down, const Sweep& across);
void plan_general(const Request& request, const std::vector<Sweep>& sweeps);

}  // namespace fastresample
