// SPDX-License-Identifier: GPL-3.0-or-later
#include "sample_levels.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace gr::specsense
{
namespace
{

constexpr size_t probe_count = 4096;
constexpr size_t max_outlier_count = 4; // largest values excluded from the reference amplitude

template <typename T>
sample_levels measure_typed_levels(const void* samples, size_t sample_count, float zero_level,
                                   float min_adc_limit)
{
    const T* values = static_cast<const T*>(samples);
    std::vector<float> magnitudes;
    magnitudes.reserve(probe_count);
    size_t visited_count = 0;
    // An odd stride visits both I and Q. If it finds only zeros, scan every value.
    for (size_t stride : {(2 * sample_count / probe_count) | 1, size_t{1}}) {
        visited_count = 0;
        for (size_t i = 0; i < 2 * sample_count && magnitudes.size() < 2 * probe_count;
             i += stride, visited_count++)
            if (const float magnitude = std::abs(values[i] - zero_level); std::isnormal(magnitude))
                magnitudes.push_back(magnitude);
        if (!magnitudes.empty())
            break;
    }
    if (magnitudes.empty())
        return {1, 0};

    // An ADC's full scale is just below a power of two, and clipped values accumulate there.
    const float peak = *std::max_element(magnitudes.begin(), magnitudes.end());
    const float adc_limit = std::exp2(std::ceil(std::log2(peak)));
    size_t clipped_count = 0;
    if (adc_limit >= min_adc_limit && peak >= 0.99f * adc_limit)
        clipped_count = std::count_if(magnitudes.begin(), magnitudes.end(), [&](float magnitude) {
            return magnitude >= 0.99f * adc_limit;
        });

    const auto reference_amplitude =
        magnitudes.begin() + std::min(max_outlier_count, magnitudes.size() / 2);
    std::nth_element(magnitudes.begin(), reference_amplitude, magnitudes.end(), std::greater<>());
    return {*reference_amplitude,
            clipped_count > max_outlier_count ? double(clipped_count) / visited_count : 0};
}

} // namespace

sample_levels measure_levels(const void* samples, sample_type type, size_t sample_count)
{
    switch (type) {
    case sample_type::cf32:
        return measure_typed_levels<float>(samples, sample_count, 0, 1);
    case sample_type::ci16:
        return measure_typed_levels<int16_t>(samples, sample_count, 0, 128);
    case sample_type::ci8:
        return measure_typed_levels<int8_t>(samples, sample_count, 0, 128);
    default:
        return measure_typed_levels<uint8_t>(samples, sample_count, 127.5f, 128);
    }
}

} // namespace gr::specsense
