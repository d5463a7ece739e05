// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "split_vector.h"

#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame.h>

#include <complex>

namespace gr::specsense
{

/*!
 * \brief A windowed forward FFT from raw samples to a centered, split-complex spectrum.
 *
 * FFTW would need a conversion pass before and after the transform, and Debian builds it without
 * AVX2 or AVX-512.
 *
 * The samples are stored in rows of one SIMD vector each. In-place butterfly stages transform each
 * lane, and a final stage transposes square tiles of rows to transform across the lanes.
 * An instance is not thread-safe.
 */
class SPECSENSE_API fft
{
public:
    static bool supports_size(int size);

    //! \throws std::invalid_argument unless supports_size(\p size)
    explicit fft(int size, int max_lane_count = 16);

    int size() const { return d_size; }

    struct input {
        const void* samples;
        sample_type type;
        int sample_count;             //!< at most the FFT size; the rest is zero-padded
        const float* window;          //!< one coefficient per sample
        const void* prefetch_samples; //!< the next input, prefetched during this transform
    };
    void transform_samples(const input& in, split_vector& out);

private:
    template <int lanes>
    struct engine;

    struct stage {
        int radix;
        int distance; //!< in rows, between the inputs of a butterfly
        std::vector<std::complex<float>> twiddles;
    };

    int d_size, d_lane_count, d_row_count;
    std::vector<stage> d_stages;
    std::vector<int> d_row_of_bin; // digit-reversal permutation of the stages' output
    aligned_floats d_cross_lane_twiddles, d_work_buffer;
};

} // namespace gr::specsense
