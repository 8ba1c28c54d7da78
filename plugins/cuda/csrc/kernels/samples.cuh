// Reading and writing samples, with a plan's stages.
//
// A sample has K parts. With alpha, light or nodata, K is 2: the value, and the opacity or validity that
// weighs it. Both go through the passes together, so that no thread needs another channel's result.
#pragma once

#include "convert.cuh"

namespace fastresample {

template <class Work>
INLINE Work polynomial(const Work* coefficients, int count, Work x) {
    Work total = 0;
    ROLLED for (int k = 0; k < count; ++k) total = fma(total, x, coefficients[k]);
    return total;
}

// x ** (-1 / DEGREE) for 3 or 5, by Newton's method. pow differs between machines in its last bits, so the curves
// below take the very steps of the CPU's stages.pyx: integer results must be the same bytes.
template <int DEGREE>
INLINE double inverse_root(double x) {
    const auto refine = [](auto value, auto root) {
        using Real = decltype(root);
        const Real square = root * root, even_power = DEGREE == 5 ? square * square : square;
        return fma(root * Real(1.0 / DEGREE), fma(-value * root, even_power, Real(1)), root);
    };
    const float single = x, start = 0x3F775000 * (1 + 1.0 / DEGREE);
    const float guess = __int_as_float(int(start - __float_as_int(single) * float(1.0 / DEGREE)));
    return refine(x, refine(x, double(refine(single, refine(single, refine(single, guess))))));
}

template <class Work>
INLINE Work decode(const Tile& tile, Work v) {
    const Light& light = tile.launch.light;
    if (v <= Work(light.decode_knee)) return v * Work(light.decode_slope);
    if (light.decode) return polynomial(tile.table<Work>(light.decode), light.decode_count, v);
    const double x = v * light.decode_scale + 0.055 / 1.055, power = x * inverse_root<5>(x);
    return x < 1e30 ? power * power * power : x * INFINITY;
}

template <class Work>
INLINE Work encode(const Tile& tile, Work v) {
    const Light& light = tile.launch.light;
    if (v <= Work(0.0031308)) return v * Work(light.encode_slope);
    if (light.encode) return polynomial<Work>(tile.table<Work>(light.encode), light.encode_count, sqrt(v > 1 ? 1 : v));
    const double x = sqrt(sqrt(double(v)));
    return x < 1e30 ? (1.055 * (x * x * inverse_root<3>(x)) - 0.055) * light.full : x * INFINITY;
}

template <class Work>
INLINE Work read_value(const Launch& launch, const char* address) {
    Work value;
    with_type<Work>(launch.source_type, [&](auto type) { value = widen<Work>(load<decltype(type)>(address)); });
    return value;
}

template <class Work>
INLINE Pack<Work, 2> read_staged(const Tile& tile, const char* address, int64_t channel) {
    const Launch& launch = tile.launch;
    const bool is_colour = channel != launch.opacity_channel;
    Work value = read_value<Work>(launch, address), weight = 1;
    if (launch.has_alpha) {
        weight = read_value<Work>(launch, address + (launch.opacity_channel - channel) * launch.channel_stride);
    }
    if constexpr (is_fixed<Work>) {
        const int product = value * weight + 128;
        return {is_colour ? (product + (product >> 8)) >> 8 : value, weight};
    } else {
        if (launch.has_light && (is_colour || !launch.light.skips_opacity)) value = decode(tile, value);
        if (launch.has_light && launch.has_alpha && !launch.light.skips_opacity) weight = decode(tile, weight);
        if (launch.has_alpha && is_colour) value = weight == 0 ? 0 : value * weight;
        const Work missing = Work(launch.nodata.value);
        if (launch.nodata.integer && value == missing && load<uint64_t>(address) != launch.nodata.integer) {
            value *= Work(1 - 0x1p-53);  // The next float64 towards zero.
        }
        if (launch.has_nodata && (missing == missing ? value == missing : value != value)) return {0, 0};
        return {value, weight};
    }
}

template <class Work, int K>
INLINE Pack<Work, K> read_sample(const Tile& tile, const char* address, int64_t channel) {
    if constexpr (K == 1) return {read_value<Work>(tile.launch, address)};
    else if (tile.launch.source_type == SAMPLES) return load<Pack<Work, 2>>(address);
    else return read_staged<Work>(tile, address, channel);
}

template <class Work>
INLINE Work unstage(const Tile& tile, const Pack<Work, 2>& sample, int64_t channel) {
    const Launch& launch = tile.launch;
    const bool is_colour = channel != launch.opacity_channel;
    Work value = sample[0];
    const Work weight = sample[1];
    if constexpr (is_fixed<Work>) {
        if (is_colour && weight != 0) value = value >= weight ? 255 : 255 * value / weight;
    } else {
        if (launch.has_nodata) {
            const NoData& nodata = launch.nodata;
            value /= weight;
            if (value >= Work(nodata.low) && value <= Work(nodata.high)) {
                value = Work(value < Work(nodata.value) ? nodata.below : nodata.above);
            }
            if (!(weight >= Work(nodata.least))) value = Work(nodata.value);
        }
        if (launch.has_alpha && is_colour) {
            const bool is_visible = weight > Work(launch.least_opacity);
            if (launch.by_reciprocal) value *= is_visible ? Work(1) / weight : 0;
            else value = is_visible ? value / weight : 0;
        }
        if (launch.has_light && (is_colour || !launch.light.skips_opacity)) value = encode(tile, value);
    }
    return value;
}

// Multiplies by the plan's factors, and rounds if the result is an integer.
template <class Work, int N>
INLINE void scale_and_round(const Tile& tile, Pack<Work, N>& values) {
    const Launch& launch = tile.launch;
    if constexpr (is_fixed<Work>) {
        if (!launch.ends_in_int32) return;
        Pack<float, N> reals;
        UNROLLED for (int i = 0; i < N; ++i) reals[i] = float(values[i]);
        scale_and_round(tile, reals);
        UNROLLED for (int i = 0; i < N; ++i) values[i] = int(reals[i]);
    } else {
        ROLLED for (int k = 0; k < launch.factor_count; ++k) {
            const Work factor = tile.table<Work>(launch.factors)[k];
            UNROLLED for (int i = 0; i < N; ++i) values[i] *= factor;
        }
        if (launch.format.type < FLOAT16) round_to(values, launch.format, launch.rounding);
    }
}

INLINE void write_from_lookup(const Tile& tile, char* address, int64_t entry) {
    const int size = tile.launch.item_size;
    const char* item = tile.table<char>(tile.launch.lookup) + entry * size;
    if (size == 4) return store(address, load<uint32_t>(item));
    if (size == 2) return store(address, load<uint16_t>(item));
    ROLLED for (int k = 0; k < size; ++k) address[k] = item[k];
}

// Writes N neighbouring values. N is 1 if there is a lookup.
template <class Work, int N>
INLINE void write_values(const Tile& tile, const Point& point, const Pack<Work, N>& values) {
    char* address = tile.target_at(point);
    if (N == 1 && tile.launch.lookup) {
        return write_from_lookup(tile, address, tile.channel_at(point) * 256 + int(values[0]));
    }
    with_type<Work>(tile.launch.format.type, [&](auto type) { store(address, narrow_all<decltype(type)>(values)); });
}

// Writes N neighbouring samples of K parts. One of N and K is 1.
template <int N, int K, class Work>
INLINE void write_samples(const Tile& tile, const Point& point, Pack<Work, N * K> samples) {
    if (tile.launch.format.type == SAMPLES) return store(tile.target_at(point), samples);
    if constexpr (K == 1) {
        scale_and_round(tile, samples);
        write_values(tile, point, samples);
    } else {
        // Fixed point divides one uint8 by another, so it rounds first.
        if constexpr (is_fixed<Work>) scale_and_round(tile, samples);
        if (tile.launch.nodata.has_exact && !(samples[1] >= Work(tile.launch.nodata.least))) {
            return store(tile.target_at(point), tile.launch.nodata.exact_bits);
        }
        Pack<Work, 1> value = {unstage(tile, samples, tile.channel_at(point))};
        if constexpr (!is_fixed<Work>) scale_and_round(tile, value);
        write_values(tile, point, value);
    }
}

}  // namespace fastresample
