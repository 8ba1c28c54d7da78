// Element types, and rounding to them. `Work` is float, double, or int for fixed point.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "tile.cuh"

namespace fastresample {

template <class Work>
constexpr bool is_fixed = std::is_same_v<Work, int>;

// What the specialised kernels sum an element type in.
template <class Item>
using WorkOf = std::conditional_t<std::is_same_v<Item, uint8_t>, int, float>;

// Calls `use` with a value of the C++ type for `type`. All threads take the same branch.
template <class Work, class Use>
INLINE void with_type(int type, Use use) {
    if constexpr (is_fixed<Work>) {
        if (type == UINT8) return use(uint8_t());
        if (type == INT8) return use(int8_t());
        return use(Work());
    } else {
        switch (type) {
            case UINT8: return use(uint8_t());
            case INT8: return use(int8_t());
            case UINT16: return use(uint16_t());
            case INT16: return use(int16_t());
            case UINT32: return use(uint32_t());
            case INT32: return use(int32_t());
            case UINT64: return use(uint64_t());
            case INT64: return use(int64_t());
            case FLOAT16: return use(__half());
            case BFLOAT16: return use(__nv_bfloat16());
            case FLOAT32: return use(float());
            case FLOAT64: return use(double());
            default: return use(Work());
        }
    }
}

template <class Work, class T>
INLINE Work widen(T value) {
    if constexpr (std::is_same_v<T, __half>) return __half2float(value);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>) return __bfloat162float(value);
    else if constexpr (is_fixed<Work> && std::is_same_v<T, int8_t>) return value + 128;
    else return Work(value);
}

// For an integer type, `value` must come from round_to_integer. Half types go through float, as on the CPU.
template <class T, class Work>
INLINE T narrow(Work value) {
    if constexpr (is_fixed<Work>) {
        return T(std::is_same_v<T, int8_t> ? value - 128 : value);
    } else if constexpr (std::is_same_v<T, __half>) {
        return __float2half_rn(float(value));
    } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
        return __float2bfloat16_rn(float(value));
    } else if constexpr (std::is_integral_v<T> && sizeof(T) >= sizeof(Work)) {
        // Work holds this type's maximum rounded up, which is out of range.
        constexpr T most = T(std::make_unsigned_t<T>(-1) >> std::is_signed_v<T>);
        return value >= Work(most) ? most : T(value);
    } else {
        return T(value);
    }
}

template <class T, class Work, int N>
INLINE Pack<T, N> narrow_all(const Pack<Work, N>& values) {
    Pack<T, N> items;
    UNROLLED for (int i = 0; i < N; ++i) items[i] = narrow<T>(values[i]);
    return items;
}

// One predicated instruction. Given an `if`, the compiler moves the work for `value` behind a branch as well.
template <class T>
INLINE void store_if(uint32_t is_wanted, char* address, const T& value) {
#ifdef __CUDA_ARCH__
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(T));
#define STORE_IF(type) \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global." type " [%1], %2; }" ::"r"(is_wanted), \
                 "l"(address), "r"(bits) \
                 : "memory")
    if constexpr (sizeof(T) == 4) STORE_IF("b32");
    else if constexpr (sizeof(T) == 2) STORE_IF("b16");
    else STORE_IF("b8");
#else
    if (is_wanted) store(address, value);
#endif
}

// What a fixed-point pass makes of a sum that has its bias.
template <class Sum>
INLINE int shift_and_clamp(Sum sum, const Pass& pass) {
    const Sum value = sum >> pass.shift, least = pass.least, most = pass.most;
    return int(min(max(value, least), most));
}

template <class Work>
INLINE Work round_to_integer(Work value, const Format& format, int rounding) {
    const Work half = 0.5;
    if (rounding == EVEN) value = rint(value);
    else if (rounding == UP) value = floor(value + half);
    else value = trunc(rounding == AWAY ? value + copysign(half, value) : value);
    if (value >= Work(format.limit)) return Work(format.above);
    if (value < Work(format.least)) return Work(format.least);
    // Neither NaN nor -0.0 is an integer.
    return value == value ? value + Work(0) : Work(0);
}

// The values as `format` would hold them.
template <class Work, int N>
INLINE void round_to(Pack<Work, N>& values, const Format& format, int rounding) {
    if (format.type < FLOAT16) {
        UNROLLED for (int i = 0; i < N; ++i) values[i] = round_to_integer(values[i], format, rounding);
    } else if (format.type == FLOAT16) {
        UNROLLED for (int i = 0; i < N; ++i) values[i] = widen<Work>(narrow<__half>(values[i]));
    } else if (format.type == BFLOAT16) {
        UNROLLED for (int i = 0; i < N; ++i) values[i] = widen<Work>(narrow<__nv_bfloat16>(values[i]));
    } else if (format.type == FLOAT32) {
        UNROLLED for (int i = 0; i < N; ++i) values[i] = float(values[i]);
    }
}

}  // namespace fastresample
