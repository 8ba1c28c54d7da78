// As much of CUDA as the plugin uses, on the host. Work runs at once, so this says nothing of stream order or speed.
#pragma once

#include <math.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>

#include "counters.h"

#define CUDART_VERSION 13010
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__
#define __align__(bytes)
// Turns the kernels' declaration into that of a pointer, so that each launch's share can end at a protected page.
#define shared_memory (*emulated_shared_memory)

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

#define sinpi(x) sin(M_PI * (x))

using std::max, std::min;
extern dim3 threadIdx, blockIdx, blockDim;
void __syncthreads();
// The kernels reach it with all of a block's warps.
inline void __syncwarp() { __syncthreads(); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }

// A fiber gives way only at a barrier, so these need no lock. The kernels do not use what CUDA's return.
inline void atomicAdd(unsigned long long* address, unsigned long long value) { *address += value; }
inline void atomicOr(unsigned long long* address, unsigned long long value) { *address |= value; }
inline void atomicMax(int* address, int value) { *address = max(*address, value); }

enum cudaError_t {
    cudaSuccess = 0,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorInvalidDevice = 101,
    cudaErrorLaunchFailure = 719,
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum cudaDeviceAttr {
    cudaDevAttrComputeCapabilityMajor,
    cudaDevAttrComputeCapabilityMinor,
    cudaDevAttrMemoryPoolsSupported,
};
enum {
    cudaEnableDefault,
    cudaEventDisableTiming,
    cudaGraphUserObjectMove,
    cudaMemAllocationTypePinned,
    cudaMemcpyHostToDevice,
    cudaMemLocationTypeDevice,
    cudaMemPoolAttrReleaseThreshold,
    cudaMemPoolReuseAllowInternalDependencies,
    cudaStreamNonBlocking,
    cudaUserObjectNoDestructorSync,
};

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using cudaMemPool_t = void*;
using cudaGraph_t = void*;
using cudaUserObject_t = std::function<void()>*;
#define cudaStreamLegacy (reinterpret_cast<cudaStream_t>(1))

struct cudaMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
};

const char* cudaGetErrorName(cudaError_t status);
inline const char* cudaGetErrorString(cudaError_t) { return "emulated failure"; }
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal);
cudaError_t cudaSetDevice(int ordinal);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, int, void*);

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t*, const cudaMemPoolProps*) { return cudaSuccess; }
inline cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void*) { return cudaSuccess; }
cudaError_t cudaMallocFromPoolAsync(void** address, size_t bytes, cudaMemPool_t, cudaStream_t);
cudaError_t cudaFreeAsync(void* address, cudaStream_t);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, int, cudaStream_t);

inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus* status, void*, cudaGraph_t* graph);
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventDestroy(cudaEvent_t event);

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* data, void (*destroy)(void*), int, int);
cudaError_t cudaGraphRetainUserObject(cudaGraph_t, cudaUserObject_t object, int, int);

cudaError_t emulate_launch(const cudaLaunchConfig_t& config, void* symbol, const std::function<void()>& kernel);

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...), Arguments&&... given) {
    static_assert((sizeof(Parameters) + ...) <= 4096, "a kernel's parameters are limited to 4 KB");
    return emulate_launch(*config, reinterpret_cast<void*>(kernel), [&] { kernel(given...); });
}
