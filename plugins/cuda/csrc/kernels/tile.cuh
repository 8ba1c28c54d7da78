// Where a block's tile lies, and the small types that every kernel uses.
#pragma once

#include <cuda_runtime.h>

#include "../launch.h"

#define INLINE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

// The emulator defines these, to count a loop's trips and the memory that is touched.
#ifndef STEADY
#define STEADY(condition) (condition)
#define OBSERVE(address, bytes, is_store)
#endif

extern __shared__ __align__(16) char shared_memory[];

namespace fastresample {

// Blocks that a multiprocessor should hold, which bounds a thread's registers. The first count is what the code for
// compute capability 9.0 fits. Other targets would spill.
#if __CUDA_ARCH__ == 900
#define BOUNDS(blocks, elsewhere) __launch_bounds__(THREADS, blocks)
#else
#define BOUNDS(blocks, elsewhere) __launch_bounds__(THREADS, elsewhere)
#endif
#define GENERAL_BOUNDS(sample_bytes) BOUNDS(sample_bytes == 4 ? 4 : 2, sample_bytes == 4 ? 3 : 2)

// Neighbours that are loaded and stored as vectors.
template <class T, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
    T item[N];
    INLINE T& operator[](int i) { return item[i]; }
    INLINE const T& operator[](int i) const { return item[i]; }
};

template <class T>
INLINE T load(const void* address) {
    OBSERVE(address, sizeof(T), false);
    return *static_cast<const T*>(address);
}

template <class T>
INLINE void store(void* address, const T& value) {
    OBSERVE(address, sizeof(T), true);
    *static_cast<T*>(address) = value;
}

// Starts to bring memory into the L2 cache, without holding a register for it.
INLINE void prefetch(const void* address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// `base + index * stride` in one instruction. Written in any plainer way, it becomes two or three.
template <class Byte>
INLINE Byte* step(Byte* base, int index, int stride) {
#ifdef __CUDA_ARCH__
    asm("{ .reg .u32 low, high; mov.b64 {low, high}, %0;"
        "mad.lo.cc.s32 low, %1, %2, low; madc.hi.s32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
        : "+l"(base)
        : "r"(index), "r"(stride));
    __builtin_assume(__isGlobal(base));
    return base;
#else
    return base + int64_t(index) * stride;
#endif
}

// Returns the remainder, and leaves the quotient in `number`.
INLINE int split(int& number, const Divisor& divisor) {
    const int quotient = (__umulhi(number, divisor.magic) + number) >> divisor.shift;
    const int remainder = number - quotient * divisor.value;
    number = quotient;
    return remainder;
}

// A position within a tile, or a tile's size.
struct Point {
    int channel, column, row, plane;
    INLINE int along(int role) const { return role == ROWS ? row : column; }
    INLINE bool within(const Point& size) const {
        return channel < size.channel && column < size.column && row < size.row && plane < size.plane;
    }
};

struct Tile {
    const Launch& launch;
    const char* tables;
    const char* source;
    char* target;
    int64_t first_channel = 0;
    // The tile's place in the target, and that of `source`. Only used along passes, where they fit an int.
    Point start, source_start;
    Point size, source_size;

    INLINE Tile(const Launch& launch, const char* tables, const char* source, char* target)
        : launch(launch), tables(tables), source(source), target(target) {
        int block = blockIdx.x;
        enter<&Point::channel>(block, launch.dimensions[CHANNELS]);
        enter<&Point::column>(block, launch.dimensions[COLUMNS]);
        enter<&Point::row>(block, launch.dimensions[ROWS]);
        enter<&Point::plane>(block, launch.dimensions[PLANES]);
        ROLLED for (int k = TILE_RANK; k < launch.rank; ++k) {
            const Dimension& dimension = launch.dimensions[k];
            const int index = split(block, dimension.tiles);
            advance(dimension, dimension.spans ? table<Span>(dimension.spans)[index].start : index, index);
        }
    }

    template <class T>
    INLINE const T* table(Table offset) const {
        return reinterpret_cast<const T*>(tables + offset);
    }

    template <class T>
    INLINE T entry(Table offset, int index) const {
        return load<T>(step(tables + offset, index, sizeof(T)));
    }

    // The `item`th sample of a row of `box`, whose planes follow each other.
    INLINE Point point_at(const Box& box, int item) const {
        Point point = {};
        point.plane = item;
        point.column = split(point.plane, box.line);
        point.channel = split(point.column, launch.channels);
        return point;
    }

    // The taps of the output at `point`, counted from `source`.
    INLINE Taps taps(const Pass& pass, const Point& point) const {
        Taps taps = entry<Taps>(pass.taps, start.along(pass.role) + point.along(pass.role));
        taps.first -= source_start.along(pass.role);
        return taps;
    }

    INLINE const char* source_at(const Point& point) const { return source + dot<&Dimension::source_stride>(point); }
    INLINE char* target_at(const Point& point) const { return target + dot<&Dimension::target_stride>(point); }

    // The same in fewer instructions, for a point in the first row of a tile whose offsets fit an int.
    INLINE const char* source_near(const Point& point) const { return source + near<&Dimension::source_stride>(point); }
    INLINE char* target_near(const Point& point) const { return target + near<&Dimension::target_stride>(point); }

    // The index on the plan's channel axis, which may be any dimension.
    INLINE int64_t channel_at(const Point& point) const { return first_channel + dot<&Dimension::is_channel>(point); }

    // Calls `visit` with the start of every run of N samples in the lines of `box`, on every `ROW_STEP`th row.
    template <int N, int ROW_STEP, class Visit>
    INLINE void for_each(const Box& box, int planes, Visit visit) const {
        const Divisor& line = N == 1 ? box.line : box.quads;
        const Divisor& rows = ROW_STEP == 1 ? box.rows : box.row_groups;
        const int count = line.value * rows.value * planes;
        ROLLED for (int item = threadIdx.x; item < count; item += THREADS) {
            Point point;
            point.plane = item;
            const int x = point.column = split(point.plane, line) * N;
            point.row = split(point.plane, rows) * ROW_STEP;
            point.channel = split(point.column, launch.channels);
            visit(point, x);
        }
    }

private:
    template <int Point::*axis>
    INLINE void enter(int& block, const Dimension& dimension) {
        const int index = split(block, dimension.tiles);
        const int64_t first = int64_t(index) * dimension.tile, left = dimension.length - first;
        int64_t source_first = dimension.is_gathered ? 0 : first;
        source_size.*axis = size.*axis = left < dimension.tile ? int(left) : dimension.tile;
        if (dimension.spans) {
            const Span span = table<Span>(dimension.spans)[index];
            source_first = span.start;
            source_size.*axis = span.length;
        }
        start.*axis = int(first);
        source_start.*axis = int(source_first);
        advance(dimension, source_first, first);
    }

    INLINE void advance(const Dimension& dimension, int64_t in_source, int64_t in_target) {
        source += in_source * dimension.source_stride;
        target += in_target * dimension.target_stride;
        if (dimension.is_channel) first_channel = in_target;
    }

    template <auto step>
    INLINE int near(const Point& point) const {
        const Dimension* d = launch.dimensions;
        return point.channel * int(d[CHANNELS].*step) + point.column * int(d[COLUMNS].*step) +
               point.plane * int(d[PLANES].*step);
    }

    template <auto step>
    INLINE int64_t dot(const Point& point) const {
        const Dimension* d = launch.dimensions;
        return point.channel * (d[CHANNELS].*step) + point.column * (d[COLUMNS].*step) + point.row * (d[ROWS].*step) +
               point.plane * (d[PLANES].*step);
    }
};

}  // namespace fastresample
