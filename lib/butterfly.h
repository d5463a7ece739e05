// SPDX-License-Identifier: GPL-3.0-or-later
// Small DFTs computed in registers. Each SIMD lane is an independent transform.
#pragma once

#include "simd.h"

#include <cmath>

namespace gr::specsense::simd
{

template <int lanes>
struct complex_vector {
    floats<lanes> re, im;

    INLINE complex_vector operator+(const complex_vector& b) const
    {
        return {re + b.re, im + b.im};
    }
    INLINE complex_vector operator-(const complex_vector& b) const
    {
        return {re - b.re, im - b.im};
    }
    INLINE complex_vector operator*(float b) const { return {re * b, im * b}; }
    INLINE complex_vector multiply_by_minus_i() const { return {im, -re}; }
    template <typename Component>
    INLINE complex_vector multiply_by_complex(const Component& b_re, const Component& b_im) const
    {
        return {re * b_re - im * b_im, re * b_im + im * b_re};
    }
};

//! In-place DFT of a power-of-two or odd size. Unrolling makes the twiddle factors constants.
template <int size, int lanes>
INLINE void apply_butterfly(complex_vector<lanes>* x)
{
    constexpr int half = size / 2;
    constexpr double step = 2 * M_PI / size;
    if constexpr (size % 2 == 0) {
        complex_vector<lanes> even[half], odd[half];
        UNROLLED
        for (int n = 0; n < half; n++) {
            even[n] = x[2 * n];
            odd[n] = x[2 * n + 1];
        }
        apply_butterfly<half>(even);
        apply_butterfly<half>(odd);
        UNROLLED
        for (int k = 0; k < half; k++) {
            if (4 * k == size)
                odd[k] = odd[k].multiply_by_minus_i();
            else if (k > 0)
                odd[k] = odd[k].multiply_by_complex(float(std::cos(step * k)),
                                                    float(-std::sin(step * k)));
            x[k] = even[k] + odd[k];
            x[k + half] = even[k] - odd[k];
        }
    } else if constexpr (size > 1) {
        const complex_vector<lanes> first = x[0];
        complex_vector<lanes> sums[half], differences[half];
        UNROLLED
        for (int n = 0; n < half; n++) {
            sums[n] = x[n + 1] + x[size - 1 - n];
            differences[n] = (x[n + 1] - x[size - 1 - n]).multiply_by_minus_i();
            x[0] = x[0] + sums[n];
        }
        UNROLLED
        for (int k = 1; k <= half; k++) {
            auto cosines = first + sums[0] * std::cos(step * k);
            auto sines = differences[0] * std::sin(step * k);
            UNROLLED
            for (int n = 1; n < half; n++) {
                cosines = cosines + sums[n] * std::cos(step * k * (n + 1));
                sines = sines + differences[n] * std::sin(step * k * (n + 1));
            }
            x[k] = cosines + sines;
            x[size - k] = cosines - sines;
        }
    }
}

} // namespace gr::specsense::simd
