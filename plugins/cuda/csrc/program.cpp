#include "program.h"

#include <algorithm>

#include "device.h"
#include "graph_tables.h"
#include "kernels/kernels.h"

namespace fastresample {
namespace {

// Past this many streams, a program starts again with no tables on the device.
constexpr size_t MOST_COPIES = 16;
// The driver queues a copy of up to this size from ordinary memory. For a larger one it may wait for the stream.
constexpr size_t MOST_QUEUED_BYTES = 64 << 10;

KernelFunction kernel_for(const Launch& launch) {
    switch (launch.kernel) {
        case SELECT: return select_kernel(launch);
        case WALK: return walk_kernel(launch);
        case SHRINK: return shrink_kernel(launch);
        case FIR: return fir_kernel(launch);
        case VOTE:
        case BEST: return labels_kernel(launch);
        default: return general_kernel(launch);
    }
}

cudaLaunchConfig_t config_of(int blocks, int threads, int shared_bytes, cudaStream_t stream) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(blocks);
    config.blockDim = dim3(threads);
    config.dynamicSmemBytes = shared_bytes;
    config.stream = stream;
    return config;
}

void queue(const Launch& launch, const char* tables, const char* source, char* target, cudaStream_t stream) {
    const cudaLaunchConfig_t config = config_of(launch.blocks, launch.threads, launch.shared_bytes, stream);
    check(cudaLaunchKernelEx(&config, kernel_for(launch), launch, tables, source, target));
}

}  // namespace

Program::~Program() {
    if (copies_.empty()) return;
    try {
        const DeviceScope scope(ordinal_);
        free_copies();
    } catch (const std::exception&) {
        // The context is gone, as in a forked child or at exit, and the tables with it.
    }
}

void Program::run(const Operands& operands) {
    const DeviceScope scope(ordinal_);
    const auto stream = reinterpret_cast<cudaStream_t>(operands.stream);
    const auto target_stream = reinterpret_cast<cudaStream_t>(operands.target_stream);
    const uintptr_t other_streams[] = {operands.target_stream, operands.field_stream, operands.gradient_stream};
    GraphTables::free_unowned();
    for (const uintptr_t other : other_streams) order(reinterpret_cast<cudaStream_t>(other), stream);
    cudaStreamCaptureStatus capture;
    cudaGraph_t graph;
    check(cudaStreamGetCaptureInfo(stream, &capture, nullptr, &graph));
    if (capture == cudaStreamCaptureStatusActive) {
        // An upload on the caller's stream would be replayed, from host memory that is gone by then.
        const cudaStream_t uploads = Device::of(ordinal_).uploads;
        char* tables = upload(uploads);
        check(cudaStreamSynchronize(uploads));
        GraphTables::give(graph, ordinal_, tables);
        launch_all(operands, tables, stream);
    } else {
        run_on_stream(operands, stream);
    }
    for (const uintptr_t other : other_streams) order(stream, reinterpret_cast<cudaStream_t>(other));
    // This handle comes from DLPack, which has no way to make the array's own library wait for us.
    if (stream == cudaStreamLegacy || target_stream == cudaStreamLegacy) check(cudaStreamSynchronize(cudaStreamLegacy));
}

void Program::run_on_stream(const Operands& operands, cudaStream_t stream) {
    // A handle does not tell streams apart: it is reused, and each thread's default stream has the same.
    unsigned long long id;
    check(cudaStreamGetId(stream, &id));
    const std::lock_guard<std::mutex> lock(mutex_);
    if (copies_.size() == MOST_COPIES && !copies_.count(id)) free_copies();
    Copy& copy = copies_[id];
    if (!copy.last_use) check(cudaEventCreateWithFlags(&copy.last_use, cudaEventDisableTiming));
    if (!copy.tables) copy.tables = upload(stream);
    try {
        launch_all(operands, copy.tables, stream);
    } catch (const std::exception&) {
        cudaEventRecord(copy.last_use, stream);  // The work before the failure still runs.
        throw;
    }
    check(cudaEventRecord(copy.last_use, stream));
}

char* Program::upload(cudaStream_t stream) const {
    const std::vector<char>& bytes = schedule.tables.bytes;
    StreamMemory memory(ordinal_, bytes.size(), stream);
    for (size_t done = 0; done < bytes.size(); done += MOST_QUEUED_BYTES) {
        const size_t count = std::min(bytes.size() - done, MOST_QUEUED_BYTES);
        check(cudaMemcpyAsync(memory.get() + done, &bytes[done], count, cudaMemcpyHostToDevice, stream));
    }
    return memory.release();
}

void Program::launch_all(const Operands& operands, char* tables, cudaStream_t stream) const {
    for (auto [view, filter, table, pitch] : schedule.filter_copies) {
        view.address = reinterpret_cast<const char*>(operands.filters[filter]);
        const cudaLaunchConfig_t config = config_of((view.rows * view.columns - 1) / THREADS + 1, THREADS, 0, stream);
        const FilterFunction kernel = filter_kernel(schedule.steps[0].launch.working);
        check(cudaLaunchKernelEx(&config, kernel, view, tables + table, pitch));
    }
    const char* source = reinterpret_cast<const char*>(operands.source);
    char* target = reinterpret_cast<char*>(operands.target);
    if (schedule.warping.outputs) return launch_warp(operands, tables, stream);
    if (!schedule.classes.count) return launch_steps(tables, source, target, stream);
    Launch best = schedule.classes.launch;
    const StreamMemory scratch(ordinal_, best.best_offset + best.outputs * sizeof(double), stream);
    for (; best.class_index < schedule.classes.count; ++best.class_index) {
        launch_steps(tables, source + best.class_index * schedule.classes.stride, scratch.get(), stream);
        queue(best, tables, scratch.get(), target, stream);
    }
}

void Program::launch_warp(const Operands& operands, const char* tables, cudaStream_t stream) const {
    const Warping& warp = schedule.warping;
    const char* source = reinterpret_cast<const char*>(operands.source);
    char* target = reinterpret_cast<char*>(operands.target);
    // Each launch covers as many of a stack's entries as its parameters hold matrices for.
    const auto over_outputs = [&](auto kernel, auto... arguments) {
        Map map = operands.map;
        const int64_t items = (warp.rank + 1) * (warp.rank + 1), batch = MATRIX_ITEMS / items;
        const int64_t entries = map.matrix_stride ? warp.dimensions[0].length : 1;
        for (map.first_entry = 0; map.first_entry < entries; map.first_entry += batch) {
            const int64_t count = std::min(batch, entries - map.first_entry), each = warp.outputs / entries;
            if (warp.has_matrix) std::copy_n(operands.matrices + map.first_entry * items, count * items, map.matrices);
            map.first_output = map.first_entry * each;
            map.stop_output = map.first_output + count * each;
            const int blocks = int(std::min<int64_t>(warp.blocks, (count * each - 1) / THREADS + 1));
            const cudaLaunchConfig_t config = config_of(blocks, THREADS, 0, stream);
            check(cudaLaunchKernelEx(&config, kernel, warp, map, arguments...));
        }
    };
    if (warp.mode != TRANSPOSED) return over_outputs(warp_kernel(warp.mode), tables, source, target);
    const StreamMemory scratch(ordinal_, warp.samples * sizeof(Accumulator), stream);
    Accumulator* samples = reinterpret_cast<Accumulator*>(scratch.get());
    const cudaLaunchConfig_t config = config_of(warp.blocks, THREADS, 0, stream);
    for (const Phase phase : {CLEAR, MEASURE, SCALE, ADD, WRITE}) {
        if (phase == MEASURE || phase == ADD) over_outputs(scatter_kernel(), phase, source, scratch.get());
        else check(cudaLaunchKernelEx(&config, accumulator_kernel(), warp, phase, samples, target));
    }
}

void Program::launch_steps(const char* tables, const char* source, char* target, cudaStream_t stream) const {
    StreamMemory read(ordinal_, 0, stream);
    for (const auto& [launch, scratch_bytes] : schedule.steps) {
        StreamMemory written(ordinal_, scratch_bytes, stream);
        char* result = written.get() ? written.get() : target;
        queue(launch, tables, source, result, stream);
        source = result;
        read.swap(written);
    }
}

// The streams that used them may be gone, so one of our own frees them.
void Program::free_copies() {
    const cudaStream_t frees = Device::of(ordinal_).frees;
    while (!copies_.empty()) {
        const Copy copy = copies_.extract(copies_.begin()).mapped();
        if (copy.tables) {
            check(cudaStreamWaitEvent(frees, copy.last_use, 0));
            check(cudaFreeAsync(copy.tables, frees));
        }
        if (copy.last_use) cudaEventDestroy(copy.last_use);
    }
}

}  // namespace fastresample
