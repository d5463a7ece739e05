// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame.h>
#include <gnuradio/specsense/geometry.h>

namespace gr::specsense
{

//! Incremented when a feature's definition changes. A model stores the version it was trained on.
constexpr int front_end_version = 1;
constexpr int lag_feature_count = 34;
constexpr double tukey_alpha = 0.25; //!< tapered fraction of the Tukey window
constexpr float min_level_db = -30;  //!< lower limit of image and spectrum

/*!
 * \brief Computes the network's input feature maps from samples. Independent of GNU Radio.
 *
 * X[t, k] is the windowed FFT of STFT frame t, lowest frequency first, and P = |X|^2. A column is
 * eight bins. The noise floor is the 10th percentile of the columns' mean power, and at least 1e-7
 * of the maximum.
 *
 * A lag feature is a complex sum over the frame and the column. Each bin is normalized by its mean
 * power, so that a spur does not dominate the column. The sum is divided by the square root of its
 * term count, so that noise has a magnitude near 1.
 *
 * | Features | Sum                                 | Detects                                     |
 * |----------|-------------------------------------|---------------------------------------------|
 * | 0-2      | X[t, k] X*[t-1, k-s], s = 0, 2, -2  | 15 kHz cyclic prefix; 28 kHz cyclic feature |
 * | 3-5      | the same, rotated to half the lag   | 30 kHz cyclic prefix; 28 kHz cyclic feature |
 * | 6, 7     | X[t, k] X*[t-L, k], L = 150, 300    | 10 ms and 20 ms periodicity                 |
 * | 8        | X[t, k] X[t, -k]                    | the IQ image of a strong signal             |
 * | 9-22     | P at a comb spacing and symbol rate | pilot lattices                              |
 * | 23-26    | mean P at a comb spacing            | pilots on fixed subcarriers                 |
 * | 27-33    | envelope spectrum at 1 to 7 kHz     | slot and pilot-symbol periodicity           |
 *
 * tests/reference_front_end.py is the exact definition. STFT frames with non-finite power are
 * excluded. An instance is not thread-safe.
 */
class SPECSENSE_API front_end
{
public:
    explicit front_end(double sample_rate);
    ~front_end();

    const geometry& get_geometry() const;

    /*!
     * \brief Writes the feature maps, sizes and levels of \p out.
     * \throws std::invalid_argument unless \p sample_count is 2 to 40 ms of samples
     */
    void analyze_samples(const void* samples, sample_type type, size_t sample_count, frame& out);

private:
    class impl;
    std::unique_ptr<impl> d_impl;
};

} // namespace gr::specsense
