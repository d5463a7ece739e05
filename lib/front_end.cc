// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft.h"
#include "kernels.h"
#include "sample_levels.h"

#include <gnuradio/specsense/front_end.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>

namespace gr::specsense
{
namespace
{

constexpr double cyclic_frequency_hz = 28e3; // symbol rate at 30 kHz SCS; second harmonic at 15 kHz
constexpr float max_power = 1e30f;           // larger values overflow the sums over a frame
constexpr float min_power = 1e-12f;          // for samples normalized to about 1
constexpr double silence_dbfs = -300;

//! Pilots every comb_khz in frequency, in symbols that repeat at symbol_rate_khz.
struct pilot_lattice {
    int comb_khz, symbol_rate_khz;
};
// LTE CRS with two antenna ports (8 kHz aliases to 7 kHz), LTE CRS with one port, and NR DM-RS.
constexpr pilot_lattice pilot_lattices[] = {{45, 4}, {45, 7}, {90, 2}, {90, 6},
                                            {30, 2}, {60, 1}, {60, 2}};
constexpr int comb_spacings_khz[] = {30, 45, 60, 90};
constexpr int envelope_harmonic_count = 7;

std::complex<float> compute_phasor(double cycles)
{
    return std::complex<float>(std::polar(1.0, 2 * M_PI * cycles));
}

//! Returns a symmetric Tukey window whose first and last coefficients are 0.
std::vector<float> create_tukey_window(int size, double alpha)
{
    const double taper_length = alpha * (size - 1) / 2;
    std::vector<float> window(size, 1);
    for (int n = 0; n < taper_length; n++)
        window[n] = window[size - 1 - n] = 0.5 * (1 - std::cos(M_PI * n / taper_length));
    return window;
}

} // namespace

class front_end::impl
{
public:
    explicit impl(double sample_rate);
    void analyze_samples(const void* samples, sample_type type, size_t sample_count, frame& out);

    const geometry grid;

private:
    split_vector create_phase_ramp(double delay_s) const;
    void reset_accumulators(double gain);
    void accumulate_stft(const std::byte* samples, sample_type type, frame& out);
    float write_levels(frame& out);
    void write_correlations(frame& out);
    void write_combs(frame& out);
    void write_envelope_harmonics(frame& out);
    void add_to_feature(frame& out, const split_vector& values, const float* weight,
                        const split_vector& phasor, int term_count);
    const float* compute_pair_weights(int step, int offset);
    float* get_folded_power(int position) { return d_folded_power.data() + position * d_size; }

    const int d_size;
    fft d_fft;
    const std::vector<float> d_tukey_window;
    aligned_floats d_window;
    std::array<size_t, radio_frame_count * stft_frames_per_radio_frame> d_stft_offsets;
    std::array<std::complex<float>, stft_frames_per_radio_frame> d_cyclic_phasors;

    // If the STFT frame period is not an integer number of samples, adjacent STFT frames are
    // window_size or window_size + 1 samples apart. Each distance has separate sums, which a phase
    // ramp finally shifts to the exact lag.
    std::array<std::array<split_vector, 3>, 2> d_adjacent_sums;
    std::array<std::array<split_vector, 2>, 2> d_cyclic_prefix_ramps; // [15, 30 kHz][distance]
    std::map<int, split_vector> d_comb_ramps;
    split_vector d_unit_phasors;

    kernels::spectrum_group d_current, d_previous;
    split_vector d_lag_10ms, d_lag_20ms, d_iq_image, d_values;
    aligned_floats d_folded_power; // [stft_frames_per_ms][bins]: power folded modulo 1 ms
    std::array<int, stft_frames_per_ms> d_folded_counts;
    std::vector<float> d_mean_power, d_inverse_rms, d_weight;
    std::vector<int> d_invalid_stft_frames;
    int d_feature_index = 0;
};

front_end::impl::impl(double sample_rate)
    : grid(sample_rate), d_size(grid.fft_size), d_fft(d_size),
      // Nearly flat, because a Hann window without overlap wastes a third of the samples.
      d_tukey_window(create_tukey_window(grid.window_size + 2, tukey_alpha)), d_window(d_size),
      d_unit_phasors(create_phase_ramp(0)), d_lag_10ms(d_size), d_lag_20ms(d_size),
      d_iq_image(d_size), d_values(d_size), d_folded_power(stft_frames_per_ms * d_size),
      d_mean_power(d_size), d_inverse_rms(d_size), d_weight(d_size)
{
    for (size_t stft_frame = 0; stft_frame < d_stft_offsets.size(); stft_frame++)
        d_stft_offsets[stft_frame] = grid.get_stft_frame_offset(stft_frame);
    for (int step = 0; step < stft_frames_per_radio_frame; step++)
        d_cyclic_phasors[step] =
            compute_phasor(-cyclic_frequency_hz * d_stft_offsets[step] / sample_rate);
    for (auto* group : {&d_current, &d_previous})
        for (auto& spectrum : *group)
            spectrum = split_vector(d_size);
    for (int extra_sample : {0, 1}) {
        const double distance_s = (grid.window_size + extra_sample) / sample_rate;
        for (auto& sum : d_adjacent_sums[extra_sample])
            sum = split_vector(d_size);
        d_cyclic_prefix_ramps[0][extra_sample] =
            create_phase_ramp(1 / stft_frame_rate_hz - distance_s);
        d_cyclic_prefix_ramps[1][extra_sample] =
            create_phase_ramp(0.5 / stft_frame_rate_hz - distance_s);
    }
    for (int khz : comb_spacings_khz)
        d_comb_ramps[khz] = create_phase_ramp(1e-3 / khz);
}

//! Returns the per-bin phasors that shift a correlation's lag by \p delay_s.
split_vector front_end::impl::create_phase_ramp(double delay_s) const
{
    split_vector phasor(d_size);
    for (int k = 0; k < d_size; k++) {
        const auto value = compute_phasor((k - d_size / 2) * grid.sample_rate / d_size * delay_s);
        phasor.real()[k] = value.real();
        phasor.imag()[k] = value.imag();
    }
    return phasor;
}

void front_end::impl::analyze_samples(const void* samples, sample_type type, size_t sample_count,
                                      frame& out)
{
    if (sample_count < grid.min_samples || sample_count > grid.frame_samples)
        throw std::invalid_argument(
            "a frame must be 2 to 40 ms: " + std::to_string(grid.min_samples) + " to " +
            std::to_string(grid.frame_samples) + " samples at this rate, not " +
            std::to_string(sample_count));
    const sample_levels levels = measure_levels(samples, type, sample_count);
    out.sample_rate = grid.sample_rate;
    out.type = type;
    out.sample_count = sample_count;
    out.clipped_fraction = levels.clipped_fraction;
    out.stft_frame_count = grid.count_stft_frames(sample_count);
    out.columns = grid.columns;
    out.image.resize(out.stft_frame_count * out.columns);
    out.power.resize(out.image.size() / stft_frames_per_row);
    out.lags.assign(2 * lag_feature_count * out.columns, 0);

    reset_accumulators(1 / levels.reference_amplitude);
    accumulate_stft(static_cast<const std::byte*>(samples), type, out);
    const float noise_floor = write_levels(out);
    out.floor_dbfs = noise_floor > min_power * min_power
                         ? 10 * std::log10(noise_floor) +
                               20 * std::log10(levels.reference_amplitude / get_full_scale(type))
                         : silence_dbfs;
    d_feature_index = 0;
    write_correlations(out);
    write_combs(out);
    write_envelope_harmonics(out);
}

void front_end::impl::reset_accumulators(double gain)
{
    // Scale so that the bin powers of one FFT sum to the mean power of its samples (Parseval).
    const double energy = std::inner_product(d_tukey_window.begin(), d_tukey_window.end(),
                                             d_tukey_window.begin(), 0.0);
    const double scale = gain / std::sqrt(energy * d_size);
    for (int i = 0; i < grid.window_size; i++)
        d_window.data()[i] = scale * d_tukey_window[i + 1];

    for (auto& sums : d_adjacent_sums)
        for (auto& sum : sums)
            sum.clear();
    for (auto* sum : {&d_lag_10ms, &d_lag_20ms, &d_iq_image})
        sum->clear();
    d_folded_power.clear();
    d_folded_counts.fill(0);
    d_invalid_stft_frames.clear();
}

// The only pass over the samples. It processes four STFT frames at 10 ms intervals together, so
// that the 10 and 20 ms lags need 8 spectra in cache instead of 300.
void front_end::impl::accumulate_stft(const std::byte* samples, sample_type type, frame& out)
{
    const auto get_samples = [&](int stft_frame) {
        return samples + d_stft_offsets[stft_frame] * get_sample_size(type);
    };
    for (int step = 0; step < std::min(out.stft_frame_count, stft_frames_per_radio_frame); step++) {
        std::swap(d_current, d_previous);
        for (int q = 0; q < radio_frame_count; q++) {
            const int stft_frame = q * stft_frames_per_radio_frame + step;
            if (stft_frame >= out.stft_frame_count) {
                d_current[q].clear();
                continue;
            }
            const int next_in_group = stft_frame + stft_frames_per_radio_frame;
            const int next = next_in_group < out.stft_frame_count
                                 ? next_in_group
                                 : std::min(step + 1, out.stft_frame_count - 1);
            d_fft.transform_samples({get_samples(stft_frame), type, grid.window_size,
                                     d_window.data(), get_samples(next)},
                                    d_current[q]);
            const float total =
                kernels::pool_power(d_current[q], d_size, &out.image[stft_frame * out.columns]);
            if (total < max_power) { // false for NaN
                d_folded_counts[step % stft_frames_per_ms]++;
            } else {
                d_current[q].clear();
                d_invalid_stft_frames.push_back(stft_frame);
            }
        }
        kernels::accumulate_long_lags(d_current, d_size,
                                      get_folded_power(step % stft_frames_per_ms), d_lag_10ms,
                                      d_lag_20ms, d_iq_image);
        if (step > 0) {
            const size_t extra_sample =
                d_stft_offsets[step] - d_stft_offsets[step - 1] - grid.window_size;
            kernels::accumulate_adjacent_frames(d_current, d_previous, d_size,
                                                d_cyclic_phasors[step],
                                                d_adjacent_sums[extra_sample != 0]);
        }
    }
}

//! Writes image, power and spectrum relative to the noise floor, and returns the noise floor.
float front_end::impl::write_levels(frame& out)
{
    const int valid_count = std::max<int>(1, out.stft_frame_count - d_invalid_stft_frames.size());
    d_values.clear();
    for (int position = 0; position < stft_frames_per_ms; position++)
        kernels::add_scaled_values(get_folded_power(position), 1.0f / valid_count, d_size,
                                   d_values.real(), d_values.imag());
    d_mean_power.assign(d_values.real(), d_values.real() + d_size);

    std::vector<float> columns(out.columns);
    for (int k = 0; k < d_size; k++)
        columns[k / bins_per_column] += d_mean_power[k];
    for (int stft_frame : d_invalid_stft_frames)
        std::copy(columns.begin(), columns.end(), &out.image[stft_frame * out.columns]);

    const float max_column_power = *std::max_element(columns.begin(), columns.end());
    const auto percentile = columns.begin() + out.columns / 10;
    std::nth_element(columns.begin(), percentile, columns.end());
    const float noise_floor =
        std::max({*percentile, 1e-7f * max_column_power, min_power * min_power});

    for (int row = 0; row < out.stft_frame_count / stft_frames_per_row; row++) {
        float* image_rows = &out.image[row * stft_frames_per_row * out.columns];
        kernels::sum_rows(image_rows, out.columns, 1 / (stft_frames_per_row * noise_floor),
                          &out.power[row * out.columns]);
        kernels::to_decibels(image_rows, 1 / noise_floor, min_level_db,
                             stft_frames_per_row * out.columns);
    }
    out.spectrum = d_mean_power;
    kernels::to_decibels(out.spectrum.data(), bins_per_column / noise_floor, min_level_db, d_size);

    for (int k = 0; k < d_size; k++)
        d_inverse_rms[k] = 1 / std::sqrt(d_mean_power[k] + 1e-3f * noise_floor / bins_per_column);
    return noise_floor;
}

//! Returns the reciprocal geometric mean of the powers of bins k and step * k + offset.
const float* front_end::impl::compute_pair_weights(int step, int offset)
{
    for (int k = 0; k < d_size; k++)
        d_weight[k] =
            d_inverse_rms[k] * d_inverse_rms[std::clamp(step * k + offset, 0, d_size - 1)];
    return d_weight.data();
}

void front_end::impl::add_to_feature(frame& out, const split_vector& values, const float* weight,
                                     const split_vector& phasor, int term_count)
{
    if (term_count > 0)
        kernels::accumulate_columns(values, weight, phasor,
                                    1 / std::sqrt(term_count * bins_per_column), d_size,
                                    &out.lags[d_feature_index * out.columns],
                                    &out.lags[(lag_feature_count + d_feature_index) * out.columns]);
}

void front_end::impl::write_correlations(frame& out)
{
    constexpr int shifts[] = {0, 2, -2};
    for (int s = 0; s < 3; s++) {
        const float* weight = compute_pair_weights(1, -shifts[s]);
        for (int spacing : {0, 1}) {
            d_feature_index = 3 * spacing + s;
            for (int extra_sample : {0, 1})
                add_to_feature(out, d_adjacent_sums[extra_sample][s], weight,
                               d_cyclic_prefix_ramps[spacing][extra_sample], out.stft_frame_count);
        }
    }
    const float* weight = compute_pair_weights(1, 0);
    d_feature_index++;
    add_to_feature(out, d_lag_10ms, weight, d_unit_phasors,
                   out.stft_frame_count - stft_frames_per_radio_frame);
    d_feature_index++;
    add_to_feature(out, d_lag_20ms, weight, d_unit_phasors,
                   out.stft_frame_count - 2 * stft_frames_per_radio_frame);

    for (int k = 1; k < d_size / 2; k++) {
        d_iq_image.real()[d_size - k] = d_iq_image.real()[k];
        d_iq_image.imag()[d_size - k] = d_iq_image.imag()[k];
    }
    d_feature_index++;
    add_to_feature(out, d_iq_image, compute_pair_weights(-1, d_size), d_unit_phasors,
                   out.stft_frame_count);
    d_feature_index++;
}

void front_end::impl::write_combs(frame& out)
{
    const float* weight = compute_pair_weights(1, 0);
    for (const auto [comb_khz, symbol_rate_khz] : pilot_lattices) {
        d_values.clear();
        std::complex<float> dc_leakage = 0; // nonzero unless the duration is a multiple of 1 ms
        for (int position = 0; position < stft_frames_per_ms; position++) {
            const auto phasor =
                compute_phasor(-double(symbol_rate_khz) * position / stft_frames_per_ms);
            kernels::add_scaled_values(get_folded_power(position), phasor, d_size, d_values.real(),
                                       d_values.imag());
            dc_leakage += phasor * float(d_folded_counts[position]);
        }
        kernels::add_scaled_values(d_mean_power.data(), -dc_leakage, d_size, d_values.real(),
                                   d_values.imag());
        for (int sideband = 0; sideband < 2; sideband++, d_feature_index++) {
            add_to_feature(out, d_values, weight, d_comb_ramps.at(comb_khz), out.stft_frame_count);
            std::transform(d_values.imag(), d_values.imag() + d_size, d_values.imag(),
                           std::negate<>());
        }
    }

    // Each bin's deviation from its column's mean, in dB to limit the influence of a spur.
    d_values.clear();
    for (int k = 0; k < d_size; k += bins_per_column) {
        const float* bins = &out.spectrum[k];
        const float mean = std::accumulate(bins, bins + bins_per_column, 0.0f) / bins_per_column;
        for (int i = 0; i < bins_per_column; i++)
            d_values.real()[k + i] = bins[i] - mean;
    }
    std::fill(d_weight.begin(), d_weight.end(), std::sqrt(out.stft_frame_count) * M_LN10 / 10);
    for (int khz : comb_spacings_khz) {
        add_to_feature(out, d_values, d_weight.data(), d_comb_ramps.at(khz), 1);
        d_feature_index++;
    }
}

// Uses the dB image, so that one strong burst does not mask a weak carrier's periodicity.
void front_end::impl::write_envelope_harmonics(frame& out)
{
    const int columns = out.columns;
    std::vector<float> folded_envelope(stft_frames_per_ms * columns), square_sums(columns),
        mean(columns);
    std::array<int, stft_frames_per_ms> counts{};
    for (int stft_frame = 0; stft_frame < out.stft_frame_count; stft_frame++) {
        kernels::accumulate_moments(&out.image[stft_frame * columns], out.image.data(), columns,
                                    &folded_envelope[stft_frame % stft_frames_per_ms * columns],
                                    square_sums.data());
        counts[stft_frame % stft_frames_per_ms]++;
    }
    for (int position = 0; position < stft_frames_per_ms; position++)
        for (int c = 0; c < columns; c++)
            mean[c] += folded_envelope[position * columns + c] / out.stft_frame_count;
    for (int c = 0; c < columns; c++) {
        const float scale =
            1 /
            std::sqrt(std::max(square_sums[c] - out.stft_frame_count * mean[c] * mean[c], 1.0f));
        for (int position = 0; position < stft_frames_per_ms; position++) {
            float& sum = folded_envelope[position * columns + c];
            sum = scale * (sum - counts[position] * mean[c]);
        }
    }
    for (int khz = 1; khz <= envelope_harmonic_count; khz++, d_feature_index++)
        for (int position = 0; position < stft_frames_per_ms; position++)
            kernels::add_scaled_values(&folded_envelope[position * columns],
                                       compute_phasor(-double(khz) * position / stft_frames_per_ms),
                                       columns, &out.lags[d_feature_index * columns],
                                       &out.lags[(lag_feature_count + d_feature_index) * columns]);
}

front_end::front_end(double sample_rate) : d_impl(std::make_unique<impl>(sample_rate)) {}

front_end::~front_end() = default;

const geometry& front_end::get_geometry() const { return d_impl->grid; }

void front_end::analyze_samples(const void* samples, sample_type type, size_t sample_count,
                                frame& out)
{
    d_impl->analyze_samples(samples, type, sample_count, out);
}

} // namespace gr::specsense
