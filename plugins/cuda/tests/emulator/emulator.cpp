// A block's threads are fibers, which run one at a time and give way at each barrier.
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim;
char shared_memory[];

// Tests read and set these through ctypes.
extern "C" {
int emulated_allocations, emulated_events, emulated_device, emulated_capture;
int emulated_driver = CUDART_VERSION, emulated_capabilities[] = {90, 90, 90}, emulated_pools = 1;
cudaError_t emulated_allocation_status, emulated_launch_status;
}

struct CUevent_st {
    cudaStream_t stream;
};

namespace {

constexpr unsigned MOST_THREADS = 1024, MOST_BLOCKS = 0x7FFFFFFF;
constexpr size_t MOST_SHARED_BYTES = 48 << 10, STACK_BYTES = 64 << 10, MOST_QUEUED_BYTES = 64 << 10;
constexpr int DEVICES = 3;
const auto OWN_STREAM = reinterpret_cast<cudaStream_t>(-1);

std::recursive_mutex mutex;
std::string calls;

void note(const char* call, cudaStream_t stream, const std::string& more = "") {
    const std::lock_guard lock(mutex);
    const auto handle = reinterpret_cast<intptr_t>(stream);
    calls += call + (" " + (stream == OWN_STREAM ? "own" : std::to_string(handle))) + more + "\n";
}

// Memory that ends at a protected page, and starts as NaN in every float type and far too large in an int.
class Guarded {
public:
    explicit Guarded(size_t bytes) : bytes_((bytes + 15) / 16 * 16) {
        const size_t page = getpagesize();
        mapped_ = (bytes_ + page - 1) / page * page + 2 * page;
        pages_ = static_cast<char*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        mprotect(pages_ + page, mapped_ - 2 * page, PROT_READ | PROT_WRITE);
        start = pages_ + mapped_ - page - bytes_;
        poison();
    }
    ~Guarded() { munmap(pages_, mapped_); }
    void poison() { std::fill_n(reinterpret_cast<uint64_t*>(start), bytes_ / 8, 0x7FFF7FFF7FFF7FFF); }

    char* start;

private:
    size_t bytes_, mapped_;
    char* pages_;
};

std::map<void*, Guarded*> allocations;
std::vector<cudaUserObject_t> owned_by_graphs;

// swapcontext makes a system call, so it only starts a fiber. After that, _longjmp switches.
struct Fiber {
    jmp_buf place;
    bool is_started, is_done;
} fibers[MOST_THREADS];

jmp_buf scheduler;
const std::function<void()>* running;

void serve() {
    for (;;) {
        (*running)();
        fibers[threadIdx.x].is_done = true;
        __syncthreads();
    }
}

__attribute__((noinline)) void resume(Fiber& fiber) {
    if (_setjmp(scheduler)) return;
    if (fiber.is_started) _longjmp(fiber.place, 1);
    fiber.is_started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {(new Guarded(STACK_BYTES))->start, 0, STACK_BYTES};
    makecontext(&context, serve, 0);
    setcontext(&context);
}

// False if some threads ended while others waited at a barrier.
bool run_block(unsigned threads, bool is_reversed) {
    unsigned done = 0;
    while (!done) {
        for (unsigned k = 0; k < threads; ++k) {
            threadIdx.x = is_reversed ? threads - 1 - k : k;
            Fiber& fiber = fibers[threadIdx.x];
            fiber.is_done = false;
            resume(fiber);
            done += fiber.is_done;
        }
    }
    return done == threads;
}

int get_context(void** context) {
    *context = reinterpret_cast<void*>(intptr_t(emulated_device));
    return 0;
}

int set_context(void* context) {
    emulated_device = int(reinterpret_cast<intptr_t>(context));
    return 0;
}

}  // namespace

extern "C" void emulated_destroy_graphs() {
    for (const cudaUserObject_t destroy : std::exchange(owned_by_graphs, {})) (*destroy)(), delete destroy;
}

// The launches, uploads, waits and synchronisations since the last time, one to a line.
extern "C" const char* emulated_calls() {
    static std::string taken;
    taken = std::move(calls);
    calls.clear();
    return taken.c_str();
}

void __syncthreads() {
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

cudaError_t emulate_launch(const cudaLaunchConfig_t& config, void* symbol, const std::function<void()>& kernel) {
    const std::lock_guard lock(mutex);
    const unsigned blocks = config.gridDim.x, threads = config.blockDim.x;
    if (!blocks || blocks > MOST_BLOCKS || !threads || threads > MOST_THREADS) return cudaErrorInvalidConfiguration;
    if (config.dynamicSmemBytes > MOST_SHARED_BYTES) return cudaErrorInvalidConfiguration;
    if (emulated_launch_status) return emulated_launch_status;
    note("launch", config.stream, " on " + std::to_string(emulated_device));
    Guarded shared(config.dynamicSmemBytes);
    emulated_shared_memory = reinterpret_cast<char(*)[]>(shared.start);
    running = &kernel;
    blockDim = config.blockDim;
    Counters counters(symbol, blocks, threads, shared.start, config.dynamicSmemBytes);
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        if (!counters.starts_block(blockIdx.x)) continue;
        shared.poison();
        // A missing barrier shows in one order or the other.
        if (!run_block(threads, blockIdx.x % 2)) return cudaErrorLaunchFailure;
    }
    return cudaSuccess;
}

const char* cudaGetErrorName(cudaError_t status) {
    if (status == cudaErrorInvalidConfiguration) return "cudaErrorInvalidConfiguration";
    return status == cudaErrorInvalidDevice ? "cudaErrorInvalidDevice" : "cudaErrorLaunchFailure";
}

cudaError_t cudaGetDeviceCount(int* count) {
    *count = DEVICES;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
    *version = emulated_driver;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
    const int values[] = {emulated_capabilities[ordinal] / 10, emulated_capabilities[ordinal] % 10, emulated_pools};
    *value = values[attribute];
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
    if (ordinal >= DEVICES) return cudaErrorInvalidDevice;
    emulated_device = ordinal;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, int, void*) {
    if (!std::strcmp(name, "cuCtxGetCurrent")) *function = reinterpret_cast<void*>(get_context);
    if (!std::strcmp(name, "cuCtxSetCurrent")) *function = reinterpret_cast<void*>(set_context);
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** address, size_t bytes, cudaMemPool_t, cudaStream_t) {
    const std::lock_guard lock(mutex);
    if (emulated_allocation_status) return emulated_allocation_status;
    auto* memory = new Guarded(bytes);
    allocations[*address = memory->start] = memory;
    ++emulated_allocations;
    return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
    const std::lock_guard lock(mutex);
    note("free", stream);
    delete allocations.extract(address).mapped();
    --emulated_allocations;
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, int, cudaStream_t stream) {
    note("upload", stream);
    if (bytes > MOST_QUEUED_BYTES) note("synchronize", stream);
    std::memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int) {
    *stream = OWN_STREAM;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    note("synchronize", stream);
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus* status, void*, cudaGraph_t* graph) {
    *graph = nullptr;
    *status = emulated_capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
    *id = reinterpret_cast<uintptr_t>(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    note("wait", stream, " for " + std::to_string(reinterpret_cast<intptr_t>(event->stream)));
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int) {
    *event = new CUevent_st{};
    ++emulated_events;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->stream = stream;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    --emulated_events;
    return cudaSuccess;
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, void (*destroy)(void*), int, int) {
    *object = new std::function<void()>([=] { destroy(data); });
    return cudaSuccess;
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t, cudaUserObject_t object, int, int) {
    owned_by_graphs.push_back(object);
    return cudaSuccess;
}
