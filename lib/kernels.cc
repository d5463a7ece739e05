// SPDX-License-Identifier: GPL-3.0-or-later
#include "kernels.h"
#include "simd.h"

#include <cmath>

namespace gr::specsense::kernels
{
namespace
{

using namespace simd;

// Explicit shuffles: compilers emit a cross-lane gather for each step of a sum over adjacent bins.
static_assert(bins_per_column == 8);
using float4 = floats<4>;

//! Returns the totals of four columns, given the add_halves result of each.
INLINE float4 sum_columns(float4* columns)
{
    deinterleave_lanes<1, 4>(columns[0], columns[1]);
    deinterleave_lanes<1, 4>(columns[2], columns[3]);
    float4 first = columns[0] + columns[1], second = columns[2] + columns[3];
    deinterleave_lanes<1, 4>(first, second);
    return first + second;
}

using column = floats<bins_per_column>;

INLINE float4 add_halves(const column& bins)
{
    return float4{bins[0], bins[1], bins[2], bins[3]} + float4{bins[4], bins[5], bins[6], bins[7]};
}

struct spectrum_pointers {
    INLINE explicit spectrum_pointers(const spectrum_group& spectra)
    {
        for (int q = 0; q < radio_frame_count; q++) {
            re[q] = spectra[q].real();
            im[q] = spectra[q].imag();
        }
    }
    const float* re[radio_frame_count];
    const float* im[radio_frame_count];
};

//! Adds a conj(b) to the sum.
INLINE void accumulate_correlation(float ar, float ai, float br, float bi, float& sum_re,
                                   float& sum_im)
{
    sum_re = sum_re + ar * br + ai * bi;
    sum_im = sum_im + ai * br - ar * bi;
}

} // namespace

VECTORIZED float pool_power(const split_vector& bins, int size, float* columns)
{
    const float *re = bins.real(), *im = bins.imag();
    float4 totals{};
    for (int c = 0; c < size / bins_per_column; c += 4) {
        float4 powers[4];
        UNROLLED
        for (int i = 0; i < 4; i++) {
            const int k = (c + i) * bins_per_column;
            const auto a = load_vector<column>(re + k), b = load_vector<column>(im + k);
            powers[i] = add_halves(a * a + b * b);
        }
        const float4 pooled = sum_columns(powers);
        store_vector(pooled, columns + c);
        totals += pooled;
    }
    return totals[0] + totals[1] + totals[2] + totals[3];
}

VECTORIZED void accumulate_long_lags(const spectrum_group& current, int size, float* power,
                                     split_vector& lag_10ms, split_vector& lag_20ms,
                                     split_vector& iq_image)
{
    static_assert(radio_frame_count == 4);
    const spectrum_pointers x(current);
    float *re10 = lag_10ms.real(), *im10 = lag_10ms.imag();
    float *re20 = lag_20ms.real(), *im20 = lag_20ms.imag();
#pragma omp simd
    for (int k = 0; k < size; k++) {
        const float r0 = x.re[0][k], r1 = x.re[1][k], r2 = x.re[2][k], r3 = x.re[3][k];
        const float i0 = x.im[0][k], i1 = x.im[1][k], i2 = x.im[2][k], i3 = x.im[3][k];
        power[k] += r0 * r0 + i0 * i0 + r1 * r1 + i1 * i1 + (r2 * r2 + i2 * i2 + r3 * r3 + i3 * i3);
        re10[k] += r1 * r0 + i1 * i0 + r2 * r1 + i2 * i1 + r3 * r2 + i3 * i2;
        im10[k] += i1 * (r0 - r2) - r1 * (i0 - i2) + i3 * r2 - r3 * i2;
        re20[k] += r2 * r0 + i2 * i0 + r3 * r1 + i3 * i1;
        im20[k] += i2 * r0 - r2 * i0 + i3 * r1 - r3 * i1;
    }
    float *iq_image_re = iq_image.real(), *iq_image_im = iq_image.imag();
#pragma omp simd
    for (int k = 0; k < size / 2; k++) {
        float re = iq_image_re[k], im = iq_image_im[k];
        UNROLLED
        for (int q = 0; q < radio_frame_count; q++) {
            const float br = x.re[q][size - k], bi = x.im[q][size - k];
            re = re + x.re[q][k] * br - x.im[q][k] * bi;
            im = im + x.re[q][k] * bi + x.im[q][k] * br;
        }
        iq_image_re[k] = re;
        iq_image_im[k] = im;
    }
}

VECTORIZED void accumulate_adjacent_frames(const spectrum_group& current,
                                           const spectrum_group& previous, int size,
                                           std::complex<float> phasor,
                                           std::array<split_vector, 3>& sums)
{
    const spectrum_pointers a(current), b(previous);
    float *re0 = sums[0].real(), *re1 = sums[1].real(), *re2 = sums[2].real();
    float *im0 = sums[0].imag(), *im1 = sums[1].imag(), *im2 = sums[2].imag();
    const float phasor_re = phasor.real(), phasor_im = phasor.imag();
#pragma omp simd
    for (int k = 0; k < size; k++) {
        float same_re = re0[k], same_im = im0[k], up_re = 0, up_im = 0, down_re = 0, down_im = 0;
        UNROLLED
        for (int q = 0; q < radio_frame_count; q++) {
            const float ar = a.re[q][k], ai = a.im[q][k];
            accumulate_correlation(ar, ai, b.re[q][k], b.im[q][k], same_re, same_im);
            accumulate_correlation(ar, ai, b.re[q][k - 2], b.im[q][k - 2], up_re, up_im);
            accumulate_correlation(ar, ai, b.re[q][k + 2], b.im[q][k + 2], down_re, down_im);
        }
        re0[k] = same_re;
        im0[k] = same_im;
        accumulate_correlation(up_re, up_im, phasor_re, -phasor_im, re1[k], im1[k]);
        accumulate_correlation(down_re, down_im, phasor_re, phasor_im, re2[k], im2[k]);
    }
}

VECTORIZED void add_scaled_values(const float* values, std::complex<float> factor, int size,
                                  float* re, float* im)
{
    const float a = factor.real(), b = factor.imag();
#pragma omp simd
    for (int k = 0; k < size; k++) {
        re[k] += a * values[k];
        im[k] += b * values[k];
    }
}

VECTORIZED void accumulate_columns(const split_vector& values, const float* weight,
                                   const split_vector& phasor, float scale, int size, float* re,
                                   float* im)
{
    for (int c = 0; c < size / bins_per_column; c += 4) {
        float4 bins_re[4], bins_im[4];
        UNROLLED
        for (int i = 0; i < 4; i++) {
            const int k = (c + i) * bins_per_column;
            const auto ar = load_vector<column>(values.real() + k),
                       ai = load_vector<column>(values.imag() + k);
            const auto br = load_vector<column>(phasor.real() + k),
                       bi = load_vector<column>(phasor.imag() + k);
            const auto weights = scale * load_vector<column>(weight + k);
            bins_re[i] = add_halves(weights * (ar * br - ai * bi));
            bins_im[i] = add_halves(weights * (ar * bi + ai * br));
        }
        store_vector(load_vector<float4>(re + c) + sum_columns(bins_re), re + c);
        store_vector(load_vector<float4>(im + c) + sum_columns(bins_im), im + c);
    }
}

VECTORIZED void to_decibels(float* values, float scale, float min_db, int size)
{
    const float min_value = std::pow(10.0f, min_db / 10);
#pragma omp simd
    for (int i = 0; i < size; i++) {
        const float scaled = values[i] * scale;
        const float value = scaled > min_value ? scaled : min_value;
        // value = m 2^e with m in [0.71, 1.41), and ln m = 2 atanh((m - 1) / (m + 1))
        int32_t bits = __builtin_bit_cast(int32_t, value);
        const int32_t exponent = (bits - 0x3f3504f3) >> 23;
        const float mantissa = __builtin_bit_cast(float, bits - exponent * (1 << 23));
        const float z = (mantissa - 1) / (mantissa + 1), zz = z * z;
        values[i] = 3.0103f * exponent + 8.68589f * z * (1 + zz * (1.0f / 3 + zz * 0.2f));
    }
}

VECTORIZED void accumulate_moments(const float* row, const float* offset, int size, float* sum,
                                   float* square_sum)
{
#pragma omp simd
    for (int c = 0; c < size; c++) {
        const float value = row[c] - offset[c];
        sum[c] += value;
        square_sum[c] += value * value;
    }
}

VECTORIZED void sum_rows(const float* rows, int size, float scale, float* out)
{
#pragma omp simd
    for (int c = 0; c < size; c++) {
        float sum = 0;
        UNROLLED
        for (int stft_frame = 0; stft_frame < stft_frames_per_row; stft_frame++)
            sum += rows[stft_frame * size + c];
        out[c] = scale * sum;
    }
}

} // namespace gr::specsense::kernels
