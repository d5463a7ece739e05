// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft.h"

#include <gnuradio/specsense/row_fft.h>

#include <boost/test/unit_test.hpp>

#include <random>

using namespace gr::specsense;

namespace
{

//! Returns the maximum error against a direct DFT, relative to a full-scale noise bin.
template <typename T>
double compute_max_error(sample_type type, int size, int sample_count, int lanes)
{
    std::mt19937 generator(size);
    std::vector<T> values(2 * sample_count);
    std::vector<float> window(sample_count);
    for (auto& value : values)
        value = std::is_integral_v<T> ? T(generator()) : T(int8_t(generator()));
    for (auto& weight : window)
        weight = generator() % 100 / 100.0;

    split_vector bins(size);
    fft(size, lanes)
        .transform_samples({values.data(), type, sample_count, window.data(), values.data()}, bins);

    const double zero_level = std::is_unsigned_v<T> ? 127.5 : 0;
    double max_error = 0;
    for (int k = 0; k < size; k += size / 200 | 1) {
        const auto step = std::polar(1.0, -2 * M_PI * (k - size / 2) / size);
        std::complex<double> sum = 0, phasor = 1;
        for (int n = 0; n < sample_count; n++, phasor *= step)
            sum += std::complex(values[2 * n] - zero_level, values[2 * n + 1] - zero_level) *
                   phasor * double(window[n]);
        const double error = std::abs(sum - std::complex<double>(bins.real()[k], bins.imag()[k]));
        max_error = error <= max_error ? max_error : std::isnan(error) ? INFINITY : error;
    }
    return max_error / (sizeof(T) == 2 ? 32768 : 128) / std::sqrt(size);
}

} // namespace

BOOST_AUTO_TEST_SUITE(fft_suite)

BOOST_AUTO_TEST_CASE(test_fft_matches_dft_for_each_radix_lane_count_and_type)
{
    for (int lanes : {4, 8, 16})
        for (int size : {16, 20, 32, 96, 160, 256, 336, 1000, 1344, 3360, 4096})
            for (int sample_count : {size, size - 5, 3})
                BOOST_TEST_CONTEXT(sample_count << " of " << size << " points in " << lanes
                                                << " lanes")
                {
                    BOOST_TEST(compute_max_error<float>(sample_type::cf32, size, sample_count,
                                                        lanes) < 1e-5);
                    BOOST_TEST(compute_max_error<int16_t>(sample_type::ci16, size, sample_count,
                                                          lanes) < 1e-5);
                    BOOST_TEST(compute_max_error<int8_t>(sample_type::ci8, size, sample_count,
                                                         lanes) < 1e-5);
                    BOOST_TEST(compute_max_error<uint8_t>(sample_type::cu8, size, sample_count,
                                                          lanes) < 1e-5);
                }
}

BOOST_AUTO_TEST_CASE(test_row_fft_inverse_restores_input)
{
    constexpr int size = 96, row_count = 3;
    std::vector<std::complex<float>> values(row_count * size);
    for (int i = 0; i < row_count * size; i++)
        values[i] = {float(i % 7), float(i % 11)};
    const auto original = values;
    std::vector<float> powers(values.size());
    row_fft plan(size);
    plan.transform_rows(values.data(), row_count, false, values.data());
    plan.compute_power(values.data(), row_count, true, powers.data());
    plan.transform_rows(values.data(), row_count, true, values.data());
    for (int i = 0; i < row_count * size; i++) {
        BOOST_TEST(std::abs(values[i] / float(size) - original[i]) < 1e-4);
        BOOST_TEST(std::abs(powers[i] / (size * size) - std::norm(original[i])) < 1e-3);
    }
}

BOOST_AUTO_TEST_CASE(test_fft_rejects_invalid_sizes)
{
    for (int size : {-16, 0, 8, 30, 44})
        BOOST_CHECK_THROW(fft{size}, std::invalid_argument);
    std::vector<std::complex<float>> values(33);
    row_fft plan(32);
    BOOST_CHECK_THROW(
        plan.compute_spectrum(values.data(), sample_type::cf32, 33, 0, 32, values.data()),
        std::invalid_argument);
    BOOST_CHECK_THROW(
        plan.compute_spectrum(values.data(), sample_type::cf32, 32, 1, 32, values.data()),
        std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
