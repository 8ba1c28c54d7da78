#include "sweeps.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "geometry.h"

namespace fastresample {
namespace {

// The SHRINK kernel, which counts on the padding, has no room for more.
constexpr int MOST_PADDED_TAPS = THREADS * SHRINK_ITEMS;

// The most that an output's weights add up to, whatever their signs.
int64_t gain_of(const Sweep& sweep) {
    const auto* weights = reinterpret_cast<const int32_t*>(sweep.weights);
    int64_t most = 0;
    for (int i = 0; i < sweep.outputs; ++i, weights += sweep.pitch) {
        uint64_t gain = 0;
        for (int k = 0; k < sweep.width; ++k) gain += weights[k] < 0 ? -uint32_t(weights[k]) : uint32_t(weights[k]);
        most = std::max(most, int64_t(gain));
    }
    return most;
}

// A few outputs with very long taps must not be padded to a whole warp.
int lanes_of(const Sweep& sweep) { return sweep.width > MOST_PADDED_TAPS ? std::min(sweep.outputs, WARP) : WARP; }

int first_weight(const Sweep& sweep, int output) { return (output & -WARP) * sweep.width + (output & (WARP - 1)); }

// A warp's worth of outputs at a time, tap by tap, so that neighbouring threads read neighbouring weights.
template <class Word>
Table add_transposed(const Sweep& sweep, Tables& tables) {
    const size_t outputs = sweep.outputs, width = sweep.width, pitch = sweep.pitch;
    Table table;
    Word* const start = tables.add<Word>(table, round_up(outputs, lanes_of(sweep)) * width);
    const auto* from = reinterpret_cast<const Word*>(sweep.weights);
    const size_t lanes = lanes_of(sweep);
    // Four outputs at a time make one vector store.
    size_t i = 0;
    for (; i + 4 <= outputs; i += 4, from += 4 * pitch) {
        Word* const to = start + first_weight(sweep, int(i));
        for (size_t k = 0; k < width; ++k) {
            const Word four[] = {from[k], from[pitch + k], from[2 * pitch + k], from[3 * pitch + k]};
            std::memcpy(to + k * lanes, four, sizeof four);
        }
    }
    for (; i < outputs; ++i, from += pitch) {
        for (size_t k = 0; k < width; ++k) start[first_weight(sweep, int(i)) + k * lanes] = from[k];
    }
    return table;
}

}  // namespace

int working_bytes(const Plan& plan) { return plan.working == FLOAT64 ? 8 : 4; }

Format format_of(int type, bool saturates) {
    if (type >= FLOAT16) return {0, 0, 0, type};
    const bool is_signed = type % 2;
    const double limit = std::ldexp(1.0, (8 << type / 2) - is_signed), least = is_signed ? -limit : 0;
    return {least, limit, saturates ? limit - 1 : least, type};
}

std::vector<Sweep> sweeps_of(const Plan& plan) {
    std::vector<Sweep> sweeps = plan.sweeps;
    int held = plan.working;
    double largest_sample = 255;
    for (Sweep& sweep : sweeps) {
        const auto larger = [](int a, int b) { return std::max(a, b); };
        sweep.width =
            std::accumulate(sweep.count, sweep.count + sweep.outputs, sweep.repeats_last ? sweep.pitch : 1, larger);
        Pass& pass = sweep.arithmetic;
        pass.result = format_of(pass.result.type, plan.saturates);
        if (plan.working != UINT8) continue;
        pass.least = int(pass.result.least);
        pass.most = int(pass.result.limit - 1);
        pass.wraps = held == INT32;
        const double largest_sum = gain_of(sweep) * largest_sample + std::abs(pass.bias);
        pass.may_overflow = largest_sum > INT32_MAX && (!pass.wraps || pass.product_shift);
        largest_sample = std::min(std::ldexp(largest_sum, -pass.shift) + 1, pass.result.limit);
        held = pass.result.type;
    }
    return sweeps;
}

std::vector<Rows> reach_of(const Sweep& sweep, int source_length) {
    std::vector<Rows> reach(sweep.outputs);
    const int32_t *first = sweep.first, *count = sweep.count;
    const int outputs = sweep.outputs;
    // Almost always each output's own taps will do, and this loop has no chain from one to the next.
    int is_disordered = !count[0];
    reach[0] = {first[0], first[0] + count[0]};
    for (int i = 1; i < outputs; ++i) {
        reach[i] = {first[i], first[i] + count[i]};
        is_disordered |= !count[i] | (first[i] < first[i - 1]) | (first[i] + count[i] < first[i - 1] + count[i - 1]);
    }
    for (int i = 0, j = outputs - 1, start = source_length, stop = 0; is_disordered && j >= 0; ++i, --j) {
        reach[i].stop = stop = std::max(stop, count[i] ? first[i] + count[i] : 0);
        reach[j].start = start = std::min(start, count[j] ? first[j] : source_length);
    }
    return reach;
}

Span Spans::at(size_t first_output) const {
    // Groups are powers of two.
    const int stop = reach[std::min(first_output + size, reach.size()) - 1].stop;
    const int start = std::min(reach[first_output].start, stop) & -group;
    return {start, int(std::min<int64_t>((int64_t(stop) + group - 1) & -group, source_length)) - start};
}

int Spans::longest() const {
    int most = 1;
    for (size_t first = 0; first < reach.size(); first += size) most = std::max(most, at(first).length);
    return most;
}

Table Spans::add_to(Tables& tables) const {
    Table table;
    Span* spans = tables.add<Span>(table, divide_up(reach.size(), size));
    for (size_t first = 0; first < reach.size(); first += size) *spans++ = at(first);
    return table;
}

Pass general_pass(const Sweep& sweep, Role role, int weight_bytes, Tables& tables) {
    Pass pass = sweep.arithmetic;
    pass.role = role;
    Taps* taps = tables.add<Taps>(pass.taps, sweep.outputs);
    for (int i = 0; i < sweep.outputs; ++i) {
        const int count = sweep.count[i];
        const int weight = sweep.starts ? sweep.starts[i] : first_weight(sweep, i);
        taps[i] = {sweep.first[i], sweep.repeats_last ? sweep.width : count, weight, count - 1};
    }
    if (sweep.weights) {
        pass.weights = (weight_bytes == 8 ? add_transposed<double> : add_transposed<uint32_t>)(sweep, tables);
        pass.weight_step = lanes_of(sweep);
    }
    return pass;
}

}  // namespace fastresample
