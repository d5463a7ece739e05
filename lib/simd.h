// SPDX-License-Identifier: GPL-3.0-or-later
// SIMD vectors of any width, for shuffles that compilers do not generate automatically.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(EMULATE_WIDE_VECTORS)
#define HAS_X86_LEVEL(level) __builtin_cpu_supports(level)
#define TARGET_512_BITS __attribute__((target("arch=x86-64-v4")))
#define TARGET_256_BITS __attribute__((target("arch=x86-64-v3")))
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define TARGET_512_BITS
#define TARGET_256_BITS
#define VECTORIZED
#endif

#ifdef EMULATE_WIDE_VECTORS // slow; for testing every vector width on any CPU
#define HAS_X86_LEVEL(level) true
#define INLINE inline
#define UNROLLED
#else
// Helpers must be inlined to be compiled for their caller's instruction set.
#define INLINE [[gnu::always_inline]] inline
#define UNROLLED _Pragma("GCC unroll 16")
#endif

namespace gr::specsense::simd
{

//! Returns the number of floats in this CPU's widest SIMD register.
inline int get_max_lane_count()
{
#ifdef HAS_X86_LEVEL
    return HAS_X86_LEVEL("x86-64-v4") ? 16 : HAS_X86_LEVEL("x86-64-v3") ? 8 : 4;
#else
    return 4;
#endif
}

template <typename T, int lanes>
struct vector_of {
    typedef T type __attribute__((vector_size(sizeof(T) * lanes)));
};
template <int lanes>
using floats = typename vector_of<float, lanes>::type;
template <int lanes>
using ints = typename vector_of<int32_t, lanes>::type;

template <typename V>
INLINE V load_vector(const void* source)
{
    V value;
    std::memcpy(&value, source, sizeof(V));
    return value;
}

template <typename V>
INLINE void store_vector(const V& value, void* destination)
{
    std::memcpy(destination, &value, sizeof(V));
}

template <int parity, int group, int span, typename V, int... lane>
INLINE V deinterleave_lanes(V a, V b, std::integer_sequence<int, lane...>)
{
    constexpr int lanes = sizeof...(lane), half = span / 2;
    constexpr auto get_source_lane = [](int i) {
        return i % span / half * lanes + i / span * span + (i % half / group * 2 + parity) * group +
               i % group;
    };
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(a, b, get_source_lane(lane)...);
#else // GCC 11
    return __builtin_shuffle(a, b, ints<lanes>{get_source_lane(lane)...});
#endif
}

/*!
 * Within each \p span of lanes, moves the even groups of both vectors to \p a and the odd groups to
 * \p b. With group = 1 and span = 4, or with group = 4, each result is one instruction on any CPU.
 */
template <int group, int span, typename V>
INLINE void deinterleave_lanes(V& a, V& b)
{
    constexpr auto lanes = std::make_integer_sequence<int, sizeof(V) / sizeof(float)>();
    const V even_groups = deinterleave_lanes<0, group, span>(a, b, lanes);
    b = deinterleave_lanes<1, group, span>(a, b, lanes);
    a = even_groups;
}

template <int lanes, int distance = 1>
INLINE void transpose_tile(floats<lanes>* rows)
{
    if constexpr (distance < lanes) {
        UNROLLED
        for (int i = 0; i < lanes; i++) {
            if (!(i & distance))
                deinterleave_lanes<(distance < 4 ? 1 : 4), (distance < 4 ? 4 : lanes)>(
                    rows[i], rows[i + distance]);
        }
        transpose_tile<lanes, 2 * distance>(rows);
    }
}

} // namespace gr::specsense::simd
