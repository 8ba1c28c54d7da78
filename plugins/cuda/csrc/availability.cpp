// Whether this machine can run the kernels, and if not, what its owner can do.
#include "device.h"
#include "program.h"

namespace fastresample {
namespace {

std::string version_name(int version) {
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// Capabilities are written as nvcc has them: 75 for 7.5.
std::string capability_name(int capability) {
    return std::to_string(capability / 10) + "." + std::to_string(capability % 10);
}

int attribute(cudaDeviceAttr name, int ordinal) {
    int value;
    check(cudaDeviceGetAttribute(&value, name, ordinal));
    return value;
}

std::string driver_fault() {
    int version = 0;
    check(cudaDriverGetVersion(&version));
    if (!version) return "no CUDA device can be used: install NVIDIA's driver";
    // A driver runs all that was built for its major version.
    if (version / 1000 >= CUDART_VERSION / 1000) return "";
    const std::string fault = "the driver supports CUDA " + version_name(version) + ", but the plugin was built with " +
                              version_name(CUDART_VERSION) + ": update the driver";
    return version < 12000 ? fault : fault + ", or build the plugin with an nvcc of that major version";
}

}  // namespace

std::string device_fault(int ordinal) {
    const std::string name = "GPU " + std::to_string(ordinal);
    const int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor, ordinal) +
                           attribute(cudaDevAttrComputeCapabilityMinor, ordinal);
    if (capability < OLDEST_ARCHITECTURE) {
        return name + " has compute capability " + capability_name(capability) + ", but the plugin was built for " +
               capability_name(OLDEST_ARCHITECTURE) + " and later: build it with FASTRESAMPLE_CUDA_ARCHITECTURES=" +
               std::to_string(capability) + (capability < 75 ? " and CUDA 12" : "");
    }
    if (attribute(cudaDevAttrMemoryPoolsSupported, ordinal)) return "";
    return name + " has no memory pools, which the plugin allocates from: on a virtual GPU, enable unified memory";
}

std::string unavailable() {
    if (const std::string fault = driver_fault(); !fault.empty()) return fault;
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || !count) {
        return "no CUDA device can be used: " + (status != cudaSuccess ? describe(status) : "none was found");
    }
    // One that works is enough. A call on another gets its fault then.
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        if (device_fault(ordinal).empty()) return "";
    }
    return device_fault(0);
}

}  // namespace fastresample
