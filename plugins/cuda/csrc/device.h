// The CUDA runtime's errors, current device, memory and stream order, each behind one small helper.
#pragma once

#include <cuda_runtime.h>

#include <map>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

namespace fastresample {

inline std::string describe(cudaError_t status) {
    return std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ")";
}

struct OutOfMemory : std::bad_alloc {
    const char* what() const noexcept override {
        return "the GPU has no memory left for tables or scratch: free some, such as with torch.cuda.empty_cache()";
    }
};

inline void check(cudaError_t status) {
    if (status == cudaErrorMemoryAllocation) throw OutOfMemory();
    if (status != cudaSuccess) throw std::runtime_error("CUDA error: " + describe(status));
}

// Makes a device current, and puts back the thread's context afterwards.
class DeviceScope {
public:
    explicit DeviceScope(int ordinal) {
        // Going back by cudaSetDevice would create a context on device 0 for a thread that had none.
        static const auto get_context = driver_function<int(void**)>("cuCtxGetCurrent");
        static const auto set_context = driver_function<int(void*)>("cuCtxSetCurrent");
        set_context_ = set_context;
        get_context(&context_);
        check(cudaSetDevice(ordinal));
        // While any thread captures a graph, the default mode would forbid waiting for our own upload.
        cudaThreadExchangeStreamCaptureMode(&mode_);
    }

    ~DeviceScope() {
        cudaThreadExchangeStreamCaptureMode(&mode_);
        set_context_(context_);
    }

private:
    template <class Function>
    static Function* driver_function(const char* name) {
        void* address = nullptr;
#if CUDART_VERSION >= 12050
        check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, nullptr));
#else
        check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, nullptr));
#endif
        if (!address) throw std::runtime_error(std::string("the CUDA driver lacks ") + name);
        return reinterpret_cast<Function*>(address);
    }

    int (*set_context_)(void*);
    void* context_ = nullptr;
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// Why the kernels cannot run on a device and what to do about it, or "".
std::string device_fault(int ordinal);

// What is kept on a device for the life of the process.
struct Device {
    cudaMemPool_t pool;
    // Frees wait for the caller's kernels, and the uploads for graphs must not, so each has a stream.
    cudaStream_t uploads, frees;

    // The device must be current.
    static const Device& of(int ordinal) {
        // Never destroyed: programs may be freed while the process exits.
        static auto& devices = *new std::map<int, Device>;
        static auto& mutex = *new std::mutex;
        const std::lock_guard<std::mutex> lock(mutex);
        return devices.try_emplace(ordinal, ordinal).first->second;
    }

    explicit Device(int ordinal) {
        if (const std::string fault = device_fault(ordinal); !fault.empty()) throw std::runtime_error(fault);
        cudaMemPoolProps properties = {};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        properties.location.id = ordinal;
        check(cudaMemPoolCreate(&pool, &properties));
        // By default a pool gives everything back at each synchronisation, and must map it again.
        uint64_t kept_bytes = 256 << 20;
        check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
        int may_wait_for_other_streams = 0;
        check(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &may_wait_for_other_streams));
        check(cudaStreamCreateWithFlags(&uploads, cudaStreamNonBlocking));
        check(cudaStreamCreateWithFlags(&frees, cudaStreamNonBlocking));
    }
};

// Memory that lasts for the work queued on one stream while this object lives.
class StreamMemory {
public:
    StreamMemory(int ordinal, size_t bytes, cudaStream_t stream) : stream_(stream) {
        if (bytes) check(cudaMallocFromPoolAsync(&address_, bytes, Device::of(ordinal).pool, stream));
    }
    StreamMemory(const StreamMemory&) = delete;
    ~StreamMemory() {
        if (address_) cudaFreeAsync(address_, stream_);
    }

    char* get() const { return static_cast<char*>(address_); }
    void swap(StreamMemory& other) { std::swap(address_, other.address_); }
    char* release() { return static_cast<char*>(std::exchange(address_, nullptr)); }

private:
    void* address_ = nullptr;
    cudaStream_t stream_;
};

// Later work on `later` waits for what `earlier` holds now. The host does not wait.
inline void order(cudaStream_t earlier, cudaStream_t later) {
    if (earlier == later) return;
    cudaEvent_t event;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    cudaError_t status = cudaEventRecord(event, earlier);
    if (status == cudaSuccess) status = cudaStreamWaitEvent(later, event, 0);
    cudaEventDestroy(event);
    check(status);
}

}  // namespace fastresample
