#pragma once

#include <cstdint>

struct __nv_bfloat16 {
    __nv_bfloat16() = default;
    explicit __nv_bfloat16(float value) {
        const auto all = __builtin_bit_cast(uint32_t, value);
        bits = value == value ? (all + 0x7FFF + (all >> 16 & 1)) >> 16 : 0x7FFF;
    }

    uint16_t bits;
};

inline float __bfloat162float(__nv_bfloat16 value) { return __builtin_bit_cast(float, uint32_t(value.bits) << 16); }
inline __nv_bfloat16 __float2bfloat16_rn(float value) { return __nv_bfloat16(value); }
