// Whether this machine can run the kernels, and if not, what its owner can do.
#include <algorithm>

#include "device.h"
#include "program.h"

namespace fastresample {
namespace {

// nvcc lists the build's targets in ascending order, with 750 for 7.5. Each has machine code, and the first has PTX too.
constexpr int TARGETS[] = {__CUDA_ARCH_LIST__};
// The kernels' __grid_constant__ parameters need Volta.
constexpr int MIN_CAPABILITY = 70;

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

int driver_version() {
    int version = 0;
    check(cudaDriverGetVersion(&version));
    return version;
}

bool has_machine_code(int capability) {
    return std::any_of(std::begin(TARGETS), std::end(TARGETS),
                       [=](int target) { return target / 100 == capability / 10 && target / 10 <= capability; });
}

std::string driver_fault() {
    const int version = driver_version();
    if (!version) return "no CUDA device can be used: install NVIDIA's driver";
    // A driver runs all machine code that was built for its major version.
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
    const std::string fault = name + " has compute capability " + capability_name(capability);
    const std::string rebuild = "build the plugin with FASTRESAMPLE_CUDA_ARCHITECTURES=" + std::to_string(capability);
    if (capability < MIN_CAPABILITY) {
        return fault + ", but the kernels need " + capability_name(MIN_CAPABILITY) + ": move the array to the CPU";
    }
    if (capability < TARGETS[0] / 10) {
        return fault + ", but the plugin was built for " + capability_name(TARGETS[0] / 10) + " and later: " + rebuild +
               (capability < 75 ? " and CUDA 12" : "");
    }
    // A driver cannot compile the PTX of a later toolkit, even within its major version.
    if (!has_machine_code(capability) && driver_version() < CUDART_VERSION) {
        return fault + ", for which the plugin has only PTX, and that needs a driver for CUDA " +
               version_name(CUDART_VERSION) + ": update the driver, or " + rebuild;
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
