// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft.h"

#include <gnuradio/specsense/geometry.h>

#include <cmath>
#include <sstream>
#include <stdexcept>

namespace gr::specsense
{

geometry::geometry(double rate) : sample_rate(rate)
{
    if (!(rate >= min_sample_rate && rate <= max_sample_rate)) {
        std::ostringstream message;
        message << "the sample rate must be 0.25e6 to 500e6 samples per second, not " << rate;
        if (rate >= min_sample_rate / 1e6 && rate <= max_sample_rate / 1e6)
            message << "; for " << rate << " MS/s, write " << rate << "e6";
        throw std::invalid_argument(message.str());
    }
    window_size = static_cast<int>(rate / stft_frame_rate_hz);

    constexpr int size_multiple = 4 * bins_per_column; // the network downsamples the columns by 4
    fft_size = (window_size + size_multiple - 1) / size_multiple * size_multiple;
    while (!fft::supports_size(fft_size))
        fft_size += size_multiple;

    columns = fft_size / bins_per_column;
    frame_samples = get_stft_frame_offset(radio_frame_count * stft_frames_per_radio_frame);
    min_samples = get_stft_frame_offset(min_stft_frames - 1) + window_size;
}

size_t geometry::get_stft_frame_offset(int stft_frame) const
{
    const size_t radio_frame_samples = std::llround(sample_rate / 100);
    return stft_frame / stft_frames_per_radio_frame * radio_frame_samples +
           static_cast<size_t>(stft_frame % stft_frames_per_radio_frame * sample_rate /
                               stft_frame_rate_hz);
}

int geometry::count_stft_frames(size_t sample_count) const
{
    int stft_frame_count = radio_frame_count * stft_frames_per_radio_frame;
    while (stft_frame_count > 0 &&
           get_stft_frame_offset(stft_frame_count - 1) + window_size > sample_count)
        stft_frame_count -= stft_frames_per_row;
    return stft_frame_count;
}

} // namespace gr::specsense
