// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "buffer_snapshot.h"
#include "frame_pool.h"

#include <gnuradio/specsense/spectrogram.h>

#include <atomic>
#include <deque>
#include <future>

namespace gr::specsense
{

class spectrogram_impl : public spectrogram
{
public:
    spectrogram_impl(double sample_rate, double center_freq, sample_type type, bool drop_when_busy,
                     const std::string& length_tag, int stale_frames);
    ~spectrogram_impl() override;

    void set_sample_rate(double sample_rate) override;
    void set_center_freq(double center_freq) override;
    uint64_t get_dropped_frame_count() const override { return d_dropped_frame_count; }
    uint64_t get_skipped_sample_count() const override { return d_skipped_sample_count; }
    std::string get_failure() const override;

    bool check_topology(int input_count, int output_count) override;
    bool start() override;
    bool stop() override;
    void forecast(int noutput_items, gr_vector_int& required) override;
    int general_work(int noutput_items, gr_vector_int& ninput_items,
                     gr_vector_const_void_star& input_items, gr_vector_void_star&) override;

private:
    void resume_stream();
    void finish_stream();
    void process_samples(const std::byte* samples, size_t sample_count,
                         const std::vector<gr::tag_t>& tags, size_t& processed_count);
    void apply_pending_settings();
    void apply_tag(const gr::tag_t& tag);
    void detect_retune(double value, double current, std::optional<double>& last_tagged);
    void change_sample_rate(double sample_rate);
    double get_sample_time(uint64_t sample) const;
    void append_samples(const std::byte* samples, size_t stop_index, size_t& processed_count);
    void begin_frame();
    void end_frame(bool at_discontinuity);
    void skip_samples(size_t sample_count);
    void publish_frame_async(std::shared_ptr<frame_slot> slot);
    void wait_for_publishing();
    void record_failure(const std::string& message);

    const sample_type d_type;
    const size_t d_item_size;
    const bool d_drop_when_busy;
    const pmt::pmt_t d_length_key;
    const int d_stale_frames;
    const pmt::pmt_t d_port = pmt::mp("frames");
    const pmt::pmt_t d_resume_port = pmt::mp("resume"); // internal; start() posts to it
    const std::shared_ptr<frame_pool> d_pool = std::make_shared<frame_pool>();

    mutable std::mutex d_mutex; // guards the pending settings and d_failure
    std::optional<double> d_pending_rate, d_pending_center;
    std::string d_failure;
    const std::shared_ptr<std::atomic<bool>> d_halt_flag = std::make_shared<std::atomic<bool>>();

    geometry d_geometry;
    double d_center_hz = 0;
    double d_usable_bandwidth_hz = 0;
    std::optional<double> d_gain_db;
    uint64_t d_capture = 0;
    bool d_rate_is_valid = true;

    uint64_t d_sample_offset = 0;  // samples appended so far
    size_t d_unconsumed_count = 0; // appended but not yet consumed
    uint64_t d_clock_sample = 0;
    double d_clock_s = 0;                                        // the time at d_clock_sample
    std::optional<std::pair<uint64_t, double>> d_rx_time_origin; // the rx_time at time 0

    std::vector<buffer_snapshot> d_snapshots; // from check_topology, until the next start
    std::deque<buffer_snapshot> d_backlog;    // precedes the samples in the input buffer
    std::weak_ptr<gr::block_detail> d_previous_detail;
    std::weak_ptr<gr::buffer> d_previous_buffer;
    bool d_has_gap_after_backlog = false, d_has_ended = false;

    std::optional<double> d_tagged_center_hz, d_tagged_rate;
    bool d_is_retuned = false;   // by a tag on the next frame's first sample
    uint64_t d_exact_offset = 0; // first sample of the stream, or of the latest burst or capture

    std::shared_ptr<frame_slot> d_slot; // null while a frame is being discarded
    size_t d_buffered_count = 0;
    size_t d_burst_remaining = 0;
    std::vector<std::byte> d_last_2ms; // of the previous frame; empty after a discontinuity
    int d_stale_remaining = 0;
    uint64_t d_frame_index = 0;
    std::atomic<uint64_t> d_dropped_frame_count = 0, d_skipped_sample_count = 0;
    bool d_warned_short_segment = false, d_warned_invalid_tag = false;

    std::future<void> d_publishing;
};

} // namespace gr::specsense
