// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft.h"
#include "simd.h"

#include <gnuradio/specsense/row_fft.h>

#include <mutex>
#include <stdexcept>
#include <string>

namespace gr::specsense
{
namespace
{

//! Copies \p count bins from \p first_bin with stride \p step. A float output receives the power.
template <int step, typename Out>
INLINE void copy_bins(const split_vector& bins, int first_bin, int count, float scale, Out* out)
{
    const float *re = bins.real() + first_bin, *im = bins.imag() + first_bin;
    float* components = reinterpret_cast<float*>(out);
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const float a = scale * re[step * i], b = scale * im[step * i];
        if constexpr (std::is_same_v<Out, float>) {
            components[i] = a * a + b * b;
        } else {
            components[2 * i] = a;
            components[2 * i + 1] = b;
        }
    }
}

//! Moves DC to index 0. The inverse DFT is the forward DFT with the bin order reversed.
template <typename Out>
VECTORIZED void undo_fft_shift(const split_vector& bins, int size, bool inverse, Out* out)
{
    const int half = size / 2;
    if (inverse) {
        copy_bins<-1>(bins, half, half + 1, 1, out);
        copy_bins<-1>(bins, size - 1, half - 1, 1, out + half + 1);
    } else {
        copy_bins<1>(bins, half, half, 1, out);
        copy_bins<1>(bins, 0, half, 1, out + half);
    }
}

VECTORIZED void copy_scaled_bins(const split_vector& bins, int first_bin, int count, float scale,
                                 std::complex<float>* out)
{
    copy_bins<1>(bins, first_bin, count, scale, out);
}

} // namespace

struct row_fft::impl {
    explicit impl(int size) : plan(size), bins(size), rectangular_window(size, 1) {}

    template <typename Out>
    void transform_rows(const std::complex<float>* in, size_t row_count, bool inverse, Out* out)
    {
        std::lock_guard guard(mutex);
        const int size = plan.size();
        for (; row_count > 0; row_count--, in += size, out += size) {
            const auto* next = row_count > 1 ? in + size : in;
            plan.transform_samples({in, sample_type::cf32, size, rectangular_window.data(), next},
                                   bins);
            undo_fft_shift(bins, size, inverse, out);
        }
    }

    std::mutex mutex;
    fft plan;
    split_vector bins;
    const std::vector<float> rectangular_window;
};

bool row_fft::supports_size(int size) { return fft::supports_size(size); }

row_fft::row_fft(int size) : d_impl(std::make_unique<impl>(size)) {}

row_fft::~row_fft() = default;

int row_fft::size() const { return d_impl->plan.size(); }

void row_fft::transform_rows(const std::complex<float>* in, size_t row_count, bool inverse,
                             std::complex<float>* out)
{
    d_impl->transform_rows(in, row_count, inverse, out);
}

void row_fft::compute_power(const std::complex<float>* in, size_t row_count, bool inverse,
                            float* out)
{
    d_impl->transform_rows(in, row_count, inverse, out);
}

void row_fft::compute_spectrum(const void* samples, sample_type type, size_t sample_count,
                               size_t first_bin, size_t bin_count, std::complex<float>* out)
{
    const size_t fft_size = size();
    if (sample_count > fft_size || first_bin > fft_size || bin_count > fft_size - first_bin)
        throw std::invalid_argument(
            "sample_count and first_bin + bin_count must not exceed the FFT size " +
            std::to_string(fft_size));
    std::lock_guard guard(d_impl->mutex);
    d_impl->plan.transform_samples(
        {samples, type, int(sample_count), d_impl->rectangular_window.data(), samples},
        d_impl->bins);
    copy_scaled_bins(d_impl->bins, first_bin, bin_count, 1 / (get_full_scale(type) * fft_size),
                     out);
}

} // namespace gr::specsense
