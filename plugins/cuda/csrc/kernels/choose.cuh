// Turns a launch's values into template arguments.
#pragma once

#include "convert.cuh"
#include "kernels.h"

namespace fastresample {

// Calls `choose` with a value of the launch's element type.
template <class Choose>
KernelFunction for_float_item(const Launch& launch, Choose choose) {
    if (launch.source_type == FLOAT16) return choose(__half());
    return launch.source_type == BFLOAT16 ? choose(__nv_bfloat16()) : choose(float());
}

template <class Choose>
KernelFunction for_item(const Launch& launch, Choose choose) {
    return launch.source_type == UINT8 ? choose(uint8_t()) : for_float_item(launch, choose);
}

}  // namespace fastresample
