// SPDX-License-Identifier: GPL-3.0-or-later
// Per-sample and per-bin loops, compiled for several instruction sets.
#pragma once

#include "split_vector.h"

#include <gnuradio/specsense/geometry.h>

#include <array>
#include <complex>

namespace gr::specsense::kernels
{

//! The spectra of four STFT frames at 10 ms intervals.
using spectrum_group = std::array<split_vector, radio_frame_count>;

//! Pools the power of \p size bins into \p columns, and returns the total.
float pool_power(const split_vector& bins, int size, float* columns);

//! Accumulates the power, the 10 and 20 ms lag products, and X[k] X[-k] for the lower half.
void accumulate_long_lags(const spectrum_group& current, int size, float* power,
                          split_vector& lag_10ms, split_vector& lag_20ms, split_vector& iq_image);

//! Accumulates current[k] conj(previous[k - s]) for s = 0, 2 and -2, multiplied by 1, \p phasor and
//! conj(\p phasor) respectively.
void accumulate_adjacent_frames(const spectrum_group& current, const spectrum_group& previous,
                                int size, std::complex<float> phasor,
                                std::array<split_vector, 3>& sums);

//! re + j im += factor * values
void add_scaled_values(const float* values, std::complex<float> factor, int size, float* re,
                       float* im);

//! Accumulates scale * weight * values * phasor over the bins of each column.
void accumulate_columns(const split_vector& values, const float* weight, const split_vector& phasor,
                        float scale, int size, float* re, float* im);

//! Replaces each value by 10 log10(scale * value), clamped to at least \p min_db.
void to_decibels(float* values, float scale, float min_db, int size);

//! Adds row - offset to \p sum, and its square to \p square_sum.
void accumulate_moments(const float* row, const float* offset, int size, float* sum,
                        float* square_sum);

//! out = scale * the sum of stft_frames_per_row consecutive rows
void sum_rows(const float* rows, int size, float scale, float* out);

} // namespace gr::specsense::kernels
