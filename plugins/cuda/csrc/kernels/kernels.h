// Finds the compiled kernel for a launch. Each family is a unit of its own, so that they compile side by side.
#pragma once

#include "../launch.h"

namespace fastresample {

// Its pointers are the tables, the source and the target.
using KernelFunction = void (*)(Launch, const char*, const char*, char*);

KernelFunction general_kernel(const Launch& launch);
KernelFunction select_kernel(const Launch& launch);
KernelFunction walk_kernel(const Launch& launch);
KernelFunction shrink_kernel(const Launch& launch);
KernelFunction fir_kernel(const Launch& launch);
KernelFunction labels_kernel(const Launch& launch);

// It writes a filter's taps as the given working type, in rows of the given pitch. A thread takes one.
using FilterFunction = void (*)(FilterView, char*, int);
FilterFunction filter_kernel(int working);

}  // namespace fastresample
