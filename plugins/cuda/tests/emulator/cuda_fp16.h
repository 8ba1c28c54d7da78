#pragma once

// A struct, as in CUDA, so that a kernel's symbol is the same here as in its machine code.
struct __half {
    __half() = default;
    explicit __half(float value) : value(_Float16(value)) {}

    _Float16 value;
};

inline float __half2float(__half half) { return half.value; }
inline __half __float2half_rn(float value) { return __half(value); }
