// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame.h>

#include <complex>

namespace gr::specsense
{

/*!
 * \brief The front end's FFT on interleaved complex arrays, used to channelize a frame.
 *
 * Neither direction is normalized by the size. An instance is thread-safe.
 */
class SPECSENSE_API row_fft
{
public:
    //! True for multiples of 4 that are at least 16 and have no prime factor above 7.
    static bool supports_size(int size);

    //! \throws std::invalid_argument unless supports_size(\p size)
    explicit row_fft(int size);
    ~row_fft();

    int size() const;

    //! Transforms \p row_count rows. \p out may alias \p in.
    void transform_rows(const std::complex<float>* in, size_t row_count, bool inverse,
                        std::complex<float>* out);
    //! Like transform_rows, but writes the squared magnitude of each bin.
    void compute_power(const std::complex<float>* in, size_t row_count, bool inverse, float* out);

    /*!
     * \brief Writes \p bin_count bins from \p first_bin, where bin 0 is the lowest frequency.
     *
     * The samples are zero-padded to the FFT size. A full-scale tone has a magnitude of 1.
     * \throws std::invalid_argument if the samples or the bins exceed the FFT size
     */
    void compute_spectrum(const void* samples, sample_type type, size_t sample_count,
                          size_t first_bin, size_t bin_count, std::complex<float>* out);

private:
    struct impl;
    std::unique_ptr<impl> d_impl;
};

} // namespace gr::specsense
