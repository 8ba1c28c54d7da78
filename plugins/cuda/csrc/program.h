// What Python sees of CUDA. Failures are std::bad_alloc or std::runtime_error.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "planning/plan.h"

struct CUevent_st;
struct CUstream_st;

namespace fastresample {

// Why no kernel can run here and what to do about it, or "".
std::string unavailable();

// The addresses and streams of one call.
struct Operands {
    uintptr_t source, target, stream, target_stream;
    uintptr_t filters[2];
    Map map;
    // A warp's matrices on the host, `map.matrix_stride` items apart. That is 0 if there is only one.
    const double* matrices;
    // Those of the map's field and gradient. Where it has none, they are `stream`.
    uintptr_t field_stream, gradient_stream;
};

// A schedule, and the copies of its tables on the device.
class Program {
public:
    Program(int ordinal, Schedule schedule) : schedule(std::move(schedule)), ordinal_(ordinal) {}
    ~Program();

    // Queues the launches on the source's stream, in order with the work on the target's too.
    void run(const Operands& operands);

    const Schedule schedule;

private:
    // Each stream uploads tables of its own, so that none waits for another.
    struct Copy {
        char* tables;
        CUevent_st* last_use;
    };

    void run_on_stream(const Operands& operands, CUstream_st* stream);
    char* upload(CUstream_st* stream) const;
    void launch_all(const Operands& operands, char* tables, CUstream_st* stream) const;
    void launch_warp(const Operands& operands, const char* tables, CUstream_st* stream) const;
    void launch_steps(const char* tables, const char* source, char* target, CUstream_st* stream) const;
    void free_copies();

    const int ordinal_;
    std::mutex mutex_;
    // By stream id.
    std::map<unsigned long long, Copy> copies_;
};

}  // namespace fastresample
