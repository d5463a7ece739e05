// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace gr::specsense
{

//! Interleaved I and Q. Integers are scaled so that their full range is -1 to 1.
enum class sample_type { cf32, ci16, ci8, cu8 };

constexpr size_t get_sample_size(sample_type type)
{
    return type == sample_type::cf32 ? 8 : type == sample_type::ci16 ? 4 : 2;
}

//! Returns the stored value that corresponds to an amplitude of 1.0.
constexpr double get_full_scale(sample_type type)
{
    return type == sample_type::cf32 ? 1 : type == sample_type::ci16 ? 32768 : 128;
}

//! Up to 40 ms of contiguous samples, and the feature maps that the front end computed.
struct frame {
    uint64_t index = 0;        //!< includes dropped frames
    uint64_t first_sample = 0; //!< offset in the stream
    uint64_t dropped = 0;      //!< frames dropped so far because the pool was empty
    double time_s = 0;         //!< relative to the start of the stream
    std::optional<double> rx_time;
    double center_hz = 0; //!< 0 if unknown
    double sample_rate = 0;
    double usable_bandwidth_hz = 0; //!< from the latest rx_bandwidth tag; 0 without one
    std::optional<double> gain_db;  //!< from the latest rx_gain tag
    uint64_t capture = 0;           //!< from the latest capture tag
    //! A downstream stage sets this flag to end the stream, because messages cannot flow upstream.
    std::shared_ptr<std::atomic<bool>> halt_flag;

    sample_type type = sample_type::cf32;
    size_t sample_count = 0;
    std::vector<std::byte> samples; //!< empty if the caller of front_end owns the samples

    int stft_frame_count = 0;
    int columns = 0;
    double floor_dbfs = 0;       //!< noise power per column; the 0 dB level of the feature maps
    double clipped_fraction = 0; //!< fraction of I and Q values at the ADC's full scale

    std::vector<float> image;    //!< [stft_frame_count][columns], dB
    std::vector<float> power;    //!< [stft_frame_count / 5][columns], linear
    std::vector<float> spectrum; //!< [columns * 8], dB
    std::vector<float> lags;     //!< [real, imaginary][lag_feature_count][columns]
};

using frame_sptr = std::shared_ptr<frame>;

} // namespace gr::specsense
