// SPDX-License-Identifier: GPL-3.0-or-later
#define BOOST_TEST_MODULE specsense
#include <gnuradio/specsense/front_end.h>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <random>

using namespace gr::specsense;

namespace
{

std::vector<std::complex<float>> generate_noise(size_t sample_count, float standard_deviation)
{
    std::mt19937 generator(1);
    std::normal_distribution<float> normal(0, standard_deviation);
    std::vector<std::complex<float>> samples(sample_count);
    for (auto& sample : samples)
        sample = {normal(generator), normal(generator)};
    return samples;
}

bool is_frame_finite(const frame& out)
{
    for (const auto* feature_map : {&out.image, &out.power, &out.spectrum, &out.lags})
        if (!std::all_of(feature_map->begin(), feature_map->end(),
                         [](float x) { return std::isfinite(x); }))
            return false;
    return std::isfinite(out.floor_dbfs);
}

} // namespace

BOOST_AUTO_TEST_SUITE(front_end_suite)

BOOST_AUTO_TEST_CASE(test_geometry_scales_with_sample_rate)
{
    BOOST_TEST(geometry(61.44e6).fft_size == 4096);
    BOOST_TEST(geometry(61.44e6).frame_samples == 2457600u);
    BOOST_TEST(geometry(20e6).fft_size == 1344);
    BOOST_TEST(geometry(20e6).get_stft_frame_offset(150) == 200000u);
    for (double rate : {61.44, 0.0, 501e6, std::nan("")})
        BOOST_CHECK_THROW(geometry{rate}, std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(test_front_end_measures_tone_bin_and_power)
{
    front_end analyzer(7.68e6);
    auto samples = generate_noise(analyzer.get_geometry().frame_samples, 1e-3f);
    for (size_t i = 0; i < samples.size(); i++)
        samples[i] += std::polar(0.1f, float(2 * M_PI * (i * 100 % 512) / 512));
    frame out;
    analyzer.analyze_samples(samples.data(), sample_type::cf32, samples.size(), out);

    const auto peak = std::max_element(out.spectrum.begin(), out.spectrum.end());
    BOOST_TEST(std::distance(out.spectrum.begin(), peak) == 256 + 100);
    const double total = std::accumulate(out.power.begin(), out.power.begin() + out.columns, 0.0);
    BOOST_TEST(std::abs(out.floor_dbfs + 10 * std::log10(total) + 20) < 0.05);
}

BOOST_AUTO_TEST_CASE(test_front_end_output_is_finite_for_invalid_samples)
{
    for (double rate : {0.25e6, 2.048e6, 10e6, 19.5e6}) {
        front_end analyzer(rate);
        const auto& grid = analyzer.get_geometry();
        for (size_t sample_count : {grid.min_samples, grid.frame_samples / 3, grid.frame_samples}) {
            for (float invalid_value : {NAN, INFINITY, 3e38f}) {
                auto samples = generate_noise(sample_count, 1);
                samples[sample_count / 2] = invalid_value;
                frame out;
                analyzer.analyze_samples(samples.data(), sample_type::cf32, sample_count, out);
                BOOST_TEST(is_frame_finite(out));
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(test_front_end_rejects_frame_under_2_ms)
{
    front_end analyzer(1.92e6);
    const auto samples = generate_noise(3839, 1);
    frame out;
    BOOST_CHECK_THROW(
        analyzer.analyze_samples(samples.data(), sample_type::cf32, samples.size(), out),
        std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
