// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/specsense/api.h>
#include <gnuradio/specsense/frame.h>

#include <string>

namespace gr::specsense
{

/*!
 * \brief Splits a stream into frames of up to 40 ms and runs the front end on each.
 *
 * Port "frames" carries a frame_sptr in a PMT "any". Frames are allocated from a bounded pool and
 * return to it when the last reference is released.
 *
 * | Stream tag   | Value                                                                       |
 * |--------------|-----------------------------------------------------------------------------|
 * | rx_freq      | Center frequency in Hz                                                      |
 * | rx_rate      | Sample rate in S/s                                                          |
 * | rx_time      | Seconds, as a number or as UHD's (integer, fraction) tuple                  |
 * | rx_bandwidth | Usable bandwidth in Hz around the center frequency, or 0 if unknown         |
 * | rx_gain      | The receiver's gain in dB. A new value ends the frame                       |
 * | capture      | Index of a recording's capture. Ends the frame; a new value resets state    |
 * | length_tag   | Sample count of the burst that starts here; the key is a parameter of make  |
 *
 * rx_bandwidth sets frame::usable_bandwidth_hz until the next valid rx_bandwidth tag. It does not
 * affect the feature maps. A negative or non-finite value is ignored, with a warning.
 *
 * A frame never spans a discontinuity: an rx_freq, rx_rate or burst-length tag, the end of a burst,
 * an rx_bandwidth tag with a new value, or an rx_time tag that disagrees with the sample clock. A
 * remainder under 2 ms that follows a complete frame is analyzed with the end of that frame; any
 * other segment under 2 ms is skipped, with a warning.
 *
 * After lock() and unlock(), the stream continues with the samples that were in the input buffer.
 * If another spectrogram's messages reach one of the same blocks, both terminate together.
 */
class SPECSENSE_API spectrogram : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<spectrogram>;

    /*!
     * \param sample_rate 0.25e6 to 500e6; an rx_rate tag overrides it
     * \param center_freq in Hz, or 0 if unknown; an rx_freq tag overrides it
     * \param type "cf32", "ci16", "ci8" or "cu8"; an item is one I and Q pair
     * \param when_busy if the pool is empty, "wait" (files) or "drop" complete frames (radios)
     * \param length_tag key of the tag that starts a burst and gives its length
     * \param stale_frames frames to discard after a setter or a tag changes the tuning, because the
     *        radio still buffers samples from the previous tuning. A tag on the first sample of a
     *        burst or capture is exact, and discards nothing
     */
    static sptr make(double sample_rate, double center_freq = 0, const std::string& type = "cf32",
                     const std::string& when_busy = "wait",
                     const std::string& length_tag = "packet_len", int stale_frames = 0);

    //! If the value changes, both setters discard the current frame and stale_frames more.
    virtual void set_sample_rate(double sample_rate) = 0;
    virtual void set_center_freq(double center_freq) = 0;

    virtual uint64_t get_dropped_frame_count() const = 0;
    //! Counts the samples in segments under 2 ms, after an invalid rx_rate tag, or that GNU Radio
    //! discarded upstream during a reconfiguration.
    virtual uint64_t get_skipped_sample_count() const = 0;
    //! Returns the error message if the block ended the flowgraph, otherwise an empty string.
    virtual std::string get_failure() const = 0;
};

} // namespace gr::specsense
