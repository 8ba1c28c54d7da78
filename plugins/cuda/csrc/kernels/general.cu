// The kernels that take any plan.
#include "direct.cuh"
#include "kernels.h"
#include "tiled.cuh"

namespace fastresample {

template <class Work>
static KernelFunction resampler(const Launch& launch) {
    const bool is_staged = launch.has_alpha || launch.has_light || launch.has_nodata;
    if (launch.kernel == TILED) return is_staged ? tiled<Work, 2> : tiled<Work, 1>;
    return is_staged ? direct<Work, 2> : direct<Work, 1>;
}

KernelFunction general_kernel(const Launch& launch) {
    if (launch.working == FLOAT32) return resampler<float>(launch);
    return launch.working == FLOAT64 ? resampler<double>(launch) : resampler<int>(launch);
}

}  // namespace fastresample
