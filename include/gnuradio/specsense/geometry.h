// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>

#include <cstddef>

namespace gr::specsense
{

constexpr double min_sample_rate = 0.25e6;
constexpr double max_sample_rate = 500e6;
constexpr double stft_frame_rate_hz = 15e3; //!< one FFT per useful LTE symbol time
constexpr int bins_per_column = 8;
constexpr int stft_frames_per_row = 5;
constexpr int stft_frames_per_ms = 15;
constexpr int stft_frames_per_radio_frame = 150;
constexpr int radio_frame_count = 4; //!< 10 ms periods in a complete frame
constexpr int min_stft_frames = 2 * stft_frames_per_ms;

/*!
 * \brief The STFT parameters for one sample rate.
 *
 * The resolution is the same at every rate: 1/15000 s by about 120 kHz.
 */
struct SPECSENSE_API geometry {
    //! \throws std::invalid_argument outside 0.25 to 500 MS/s
    explicit geometry(double rate);

    //! Returns the first sample's offset. STFT frames 150 indices apart are exactly 10 ms apart.
    size_t get_stft_frame_offset(int stft_frame) const;
    //! Returns the number of STFT frames in \p sample_count, rounded down to complete rows.
    int count_stft_frames(size_t sample_count) const;

    double sample_rate;
    int window_size;      //!< samples per STFT frame, rounded down
    int fft_size;         //!< the next supported size; the window is zero-padded
    int columns;          //!< a multiple of four
    size_t frame_samples; //!< 40 ms
    size_t min_samples;   //!< 2 ms
};

} // namespace gr::specsense
