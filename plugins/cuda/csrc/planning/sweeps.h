// What the planners work out from a sweep's taps.
#pragma once

#include "plan.h"

namespace fastresample {

int working_bytes(const Plan& plan);
Format format_of(int type, bool saturates = true);

// The plan's sweeps, with their widths and all of their arithmetic filled in.
std::vector<Sweep> sweeps_of(const Plan& plan);

// For each output, the least sample that it or a later one reads, and the end of those that it or an earlier one
// reads. Both only rise, so a run of outputs reads from its first's start to its last's stop.
std::vector<Rows> reach_of(const Sweep& sweep, int source_length);

// The source that tiles of `size` outputs read, in whole groups of samples.
struct Spans {
    const std::vector<Rows>& reach;
    int source_length, group, size;

    int longest() const;
    Table add_to(Tables& tables) const;

private:
    Span at(size_t first_output) const;
};

// A pass with the tables that sums.cuh reads.
Pass general_pass(const Sweep& sweep, Role role, int weight_bytes, Tables& tables);

}  // namespace fastresample
