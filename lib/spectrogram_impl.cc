// SPDX-License-Identifier: GPL-3.0-or-later
#include "spectrogram_impl.h"

#include "active_streams.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/io_signature.h>

#include <cmath>
#include <cstring>
#include <map>

namespace gr::specsense
{
namespace
{

using namespace std::chrono_literals;

// GNU Radio sizes a block's input buffer from its decimation. With the default size, scheduling
// costs more than the FFT, so the block reports this decimation until the buffers are allocated.
constexpr uint64_t nominal_decimation = 131072;

// At the end of the stream, frames count as retained if none is released for this time.
constexpr auto release_timeout = 5s;

template <typename T>
T parse_option(const std::string& name, const std::string& value,
               const std::map<std::string, T>& options)
{
    if (options.count(value))
        return options.at(value);
    std::string valid_names;
    for (const auto& option : options)
        valid_names += (valid_names.empty() ? "" : ", ") + option.first;
    throw std::invalid_argument(name + " must be one of " + valid_names + ", not '" + value + "'");
}

double validate_center_freq(double center_hz)
{
    if (!std::isfinite(center_hz))
        throw std::invalid_argument("the center frequency must be a finite number in Hz");
    return center_hz;
}

double to_number(const pmt::pmt_t& value)
{
    return pmt::is_uint64(value) ? pmt::to_uint64(value) : pmt::to_double(value);
}

//! Returns integer and fractional seconds from UHD's tuple or from a single number.
std::pair<uint64_t, double> parse_rx_time(const pmt::pmt_t& value)
{
    const bool is_tuple = pmt::is_tuple(value);
    const double first = to_number(is_tuple ? pmt::tuple_ref(value, 0) : value);
    const double fraction = is_tuple ? to_number(pmt::tuple_ref(value, 1)) : 0;
    if (!(first >= 0 && first < 1e18 && std::isfinite(fraction)))
        throw std::invalid_argument("the time must be 0 to 1e18 seconds");
    return {static_cast<uint64_t>(first), first - std::floor(first) + fraction};
}

} // namespace

spectrogram::sptr spectrogram::make(double sample_rate, double center_freq, const std::string& type,
                                    const std::string& when_busy, const std::string& length_tag,
                                    int stale_frames)
{
    if (stale_frames < 0)
        throw std::invalid_argument("stale_frames must not be negative");
    return gnuradio::make_block_sptr<spectrogram_impl>(
        geometry(sample_rate).sample_rate, validate_center_freq(center_freq),
        parse_option<sample_type>("type", type,
                                  {{"cf32", sample_type::cf32},
                                   {"ci16", sample_type::ci16},
                                   {"ci8", sample_type::ci8},
                                   {"cu8", sample_type::cu8}}),
        parse_option<bool>("when_busy", when_busy, {{"wait", false}, {"drop", true}}), length_tag,
        stale_frames);
}

spectrogram_impl::spectrogram_impl(double sample_rate, double center_freq, sample_type type,
                                   bool drop_when_busy, const std::string& length_tag,
                                   int stale_frames)
    : gr::block("spectrogram", gr::io_signature::make(1, 1, get_sample_size(type)),
                gr::io_signature::make(0, 0, 0)),
      d_type(type), d_item_size(get_sample_size(type)), d_drop_when_busy(drop_when_busy),
      d_length_key(pmt::mp(length_tag)), d_stale_frames(stale_frames), d_geometry(sample_rate),
      d_center_hz(center_freq)
{
    message_port_register_out(d_port);
    message_port_register_in(d_resume_port);
    set_msg_handler(d_resume_port, [this](const pmt::pmt_t&) { resume_stream(); });
    set_relative_rate(1, nominal_decimation);
}

spectrogram_impl::~spectrogram_impl() { wait_for_publishing(); }

void spectrogram_impl::set_sample_rate(double sample_rate)
{
    std::lock_guard guard(d_mutex);
    d_pending_rate = geometry(sample_rate).sample_rate;
}

void spectrogram_impl::set_center_freq(double center_freq)
{
    std::lock_guard guard(d_mutex);
    d_pending_center = validate_center_freq(center_freq);
}

std::string spectrogram_impl::get_failure() const
{
    std::lock_guard guard(d_mutex);
    return d_failure;
}

void spectrogram_impl::record_failure(const std::string& message)
{
    d_logger->error("{}", message);
    std::lock_guard guard(d_mutex);
    d_failure = message;
    *d_halt_flag = true;
}

// unlock() and start() discard the contents of every stream buffer. This is the only call that a
// block receives after the previous threads have exited and before the buffers are cleared.
bool spectrogram_impl::check_topology(int, int)
{
    if (!d_has_ended)
        d_snapshots = snapshot_upstream_buffers(*this);
    return true;
}

bool spectrogram_impl::start()
{
    set_relative_rate(1, 1);
    // unlock() reuses the block's detail, whereas start() allocates a new one.
    const bool is_restart = std::exchange(d_previous_detail, detail()).lock() != detail();
    const auto buffer = detail()->input(0)->buffer();
    const bool has_new_input = std::exchange(d_previous_buffer, buffer).lock() != buffer;
    // A radio delivers no samples while the flowgraph is locked.
    d_has_gap_after_backlog |= has_new_input || d_drop_when_busy;
    if (is_restart)
        *d_halt_flag = false;

    if (!d_snapshots.empty())
        d_snapshots.front().processed_count = d_unconsumed_count;
    for (auto& snapshot : std::exchange(d_snapshots, {}))
        if (snapshot.sample_count > snapshot.processed_count)
            d_backlog.push_back(std::move(snapshot));
    d_unconsumed_count = 0;
    d_has_ended = false;

    add_active_stream(*this);
    if (empty_p(d_resume_port))
        post(d_resume_port, pmt::PMT_NIL);
    return true;
}

// lock() also calls this, so the partial frame is kept.
bool spectrogram_impl::stop()
{
    wait_for_publishing();
    remove_active_stream(*this);
    d_pool->delete_free_slots();
    set_relative_rate(1, nominal_decimation);
    return true;
}

// A message handler, because general_work is never called if the source has no more samples.
void spectrogram_impl::resume_stream()
{
    try {
        for (; !d_backlog.empty() && !*d_halt_flag; d_backlog.pop_front()) {
            auto& [sample_count, samples, tags, processed_count] = d_backlog.front();
            if (samples.empty())
                d_logger->warn("skipping {} samples that GNU Radio discarded from the input of an "
                               "upstream block when the flowgraph was locked or stopped",
                               sample_count);
            process_samples(samples.empty() ? nullptr : samples.data(), sample_count, tags,
                            processed_count);
        }
        if (std::exchange(d_has_gap_after_backlog, false)) {
            end_frame(true);
            d_burst_remaining = 0;
        }
    } catch (const std::exception& error) {
        record_failure(error.what());
    }

    for (const auto input = detail()->input(0);;
         boost::this_thread::sleep(boost::posix_time::milliseconds(1))) {
        gr::thread::scoped_lock guard(*input->mutex());
        if (*d_halt_flag || (input->done() && input->items_available() == 0))
            break;
        if (input->items_available() > 0)
            return;
    }
    end_frame(true);
    finish_stream();
}

void spectrogram_impl::finish_stream()
{
    d_has_ended = true;
    d_slot.reset();
    d_buffered_count = d_burst_remaining = 0;
    d_last_2ms.clear();
    d_backlog.clear();
    // After a failure, the source must not block other readers of its buffer during the waits.
    detail()->input(0)->set_done(true);
    detail()->d_tpb.notify_upstream(detail().get());

    // A downstream block may handle "done" before a queued frame, so wait for the frames' release.
    wait_for_publishing();
    using clock = std::chrono::steady_clock;
    auto deadline = clock::now() + release_timeout;
    for (size_t previous_count = SIZE_MAX; previous_count > 0 && clock::now() < deadline;) {
        boost::this_thread::interruption_point();
        const size_t acquired_count = d_pool->wait_for_all_slots(20ms);
        if (acquired_count < std::exchange(previous_count, acquired_count))
            deadline = clock::now() + release_timeout;
    }
    remove_active_stream(*this);
    wait_for_merging_streams(*this);
}

// The scheduler terminates a sink whose input is done and empty without calling general_work. One
// sample stays unconsumed until the input is done, which guarantees a call for the last frame.
void spectrogram_impl::forecast(int, gr_vector_int& required)
{
    required[0] = detail()->input(0)->done() ? 1 : d_unconsumed_count + 1;
}

int spectrogram_impl::general_work(int, gr_vector_int& ninput_items,
                                   gr_vector_const_void_star& input_items, gr_vector_void_star&)
{
    if (d_has_ended)
        return WORK_DONE;
    const size_t available = ninput_items[0];
    const uint64_t first = nitems_read(0);
    const auto* samples = static_cast<const std::byte*>(input_items[0]);
    bool is_last;
    {
        const auto input = detail()->input(0);
        gr::thread::scoped_lock guard(*input->mutex());
        is_last = input->done() && size_t(input->items_available()) == available;
    }

    std::vector<gr::tag_t> tags;
    get_tags_in_range(tags, 0, first, first + available);
    std::stable_sort(tags.begin(), tags.end(), gr::tag_t::offset_compare);
    for (auto& tag : tags)
        tag.offset -= first;
    try {
        apply_pending_settings();
        process_samples(samples, available, tags, d_unconsumed_count);
        if (is_last)
            end_frame(true);
    } catch (const std::exception& error) {
        record_failure(error.what());
    }

    if (is_last || *d_halt_flag) {
        finish_stream();
        return WORK_DONE;
    }
    d_unconsumed_count = 1;
    consume_each(available - d_unconsumed_count);
    return 0;
}

// Continues at processed_count and keeps it current, because lock() can interrupt the wait for a
// slot. Tag offsets are indexes into samples, which is null if the samples were lost.
void spectrogram_impl::process_samples(const std::byte* samples, size_t sample_count,
                                       const std::vector<gr::tag_t>& tags, size_t& processed_count)
{
    for (const auto& tag : tags) {
        if (tag.offset >= processed_count) {
            append_samples(samples, tag.offset, processed_count);
            apply_tag(tag);
        }
    }
    append_samples(samples, sample_count, processed_count);
}

void spectrogram_impl::apply_pending_settings()
{
    std::lock_guard guard(d_mutex);
    const double rate = std::exchange(d_pending_rate, {}).value_or(d_geometry.sample_rate);
    const double center = std::exchange(d_pending_center, {}).value_or(d_center_hz);
    if (rate == d_geometry.sample_rate && center == d_center_hz)
        return;
    d_center_hz = center;
    if (rate != d_geometry.sample_rate) {
        change_sample_rate(rate);
        d_buffered_count = 0;
    }
    d_slot.reset();
    d_last_2ms.clear();
    d_stale_remaining = d_sample_offset > 0 ? d_stale_frames : 0;
}

void spectrogram_impl::apply_tag(const gr::tag_t& tag)
{
    static const auto rx_freq = pmt::mp("rx_freq"), rx_rate = pmt::mp("rx_rate"),
                      rx_time = pmt::mp("rx_time"), rx_bandwidth = pmt::mp("rx_bandwidth"),
                      rx_gain = pmt::mp("rx_gain"), capture = pmt::mp("capture");
    try {
        if (pmt::eq(tag.key, rx_freq)) {
            end_frame(true);
            const double previous_hz =
                std::exchange(d_center_hz, 0); // unknown if the tag is invalid
            d_center_hz = validate_center_freq(to_number(tag.value));
            detect_retune(d_center_hz, previous_hz, d_tagged_center_hz);
        } else if (pmt::eq(tag.key, rx_rate)) {
            end_frame(true);
            d_rate_is_valid = false;
            const double previous_rate = d_geometry.sample_rate;
            change_sample_rate(to_number(tag.value));
            detect_retune(d_geometry.sample_rate, previous_rate, d_tagged_rate);
        } else if (pmt::eq(tag.key, rx_bandwidth)) {
            const double bandwidth_hz = to_number(tag.value);
            if (!(bandwidth_hz >= 0 && std::isfinite(bandwidth_hz)))
                throw std::invalid_argument("the bandwidth must be finite and not negative");
            if (bandwidth_hz != d_usable_bandwidth_hz)
                end_frame(true);
            d_usable_bandwidth_hz = bandwidth_hz;
        } else if (pmt::eq(tag.key, rx_gain)) {
            const double gain_db = to_number(tag.value);
            if (!std::isfinite(gain_db))
                throw std::invalid_argument("the gain must be finite");
            if (gain_db != d_gain_db)
                end_frame(true);
            d_gain_db = gain_db;
        } else if (pmt::eq(tag.key, capture)) {
            end_frame(true);
            d_capture = pmt::to_uint64(tag.value);
            d_exact_offset = d_sample_offset;
        } else if (pmt::eq(tag.key, d_length_key)) {
            end_frame(true);
            d_burst_remaining = 0;
            d_burst_remaining = pmt::to_uint64(tag.value);
            d_exact_offset = d_sample_offset;
        } else if (pmt::eq(tag.key, rx_time)) {
            const auto [integer_s, fraction] = parse_rx_time(tag.value);
            const double expected = get_sample_time(d_sample_offset);
            const bool is_first = !d_rx_time_origin;
            if (is_first)
                d_rx_time_origin = {integer_s, fraction - expected};
            const double time = int64_t(integer_s - d_rx_time_origin->first) +
                                (fraction - d_rx_time_origin->second);
            if (is_first || std::abs(time - expected) * d_geometry.sample_rate > 0.5)
                end_frame(true);
            d_clock_sample = d_sample_offset;
            d_clock_s = time;
        }
    } catch (const std::logic_error& error) {
        end_frame(true);
        if (!std::exchange(d_warned_invalid_tag, true))
            d_logger->warn("invalid {} tag {}: {}", pmt::write_string(tag.key),
                           pmt::write_string(tag.value), error.what());
    }
}

// A setter may have applied the value before its tag arrives, so the last tag is compared too.
void spectrogram_impl::detect_retune(double value, double current,
                                     std::optional<double>& last_tagged)
{
    d_is_retuned |= value != current || value != last_tagged.value_or(value);
    last_tagged = value;
}

void spectrogram_impl::change_sample_rate(double sample_rate)
{
    d_clock_s = get_sample_time(d_sample_offset);
    d_clock_sample = d_sample_offset;
    d_geometry = geometry(sample_rate);
    d_rate_is_valid = true;
}

double spectrogram_impl::get_sample_time(uint64_t sample) const
{
    return d_clock_s + int64_t(sample - d_clock_sample) / d_geometry.sample_rate;
}

void spectrogram_impl::append_samples(const std::byte* samples, size_t stop_index,
                                      size_t& processed_count)
{
    if (processed_count < stop_index && !(samples && d_rate_is_valid)) {
        end_frame(true);
        const size_t skipped_count = stop_index - std::exchange(processed_count, stop_index);
        d_sample_offset += skipped_count;
        d_skipped_sample_count += skipped_count;
        d_burst_remaining -= std::min(d_burst_remaining, skipped_count);
    }
    while (processed_count < stop_index) {
        if (d_buffered_count == 0)
            begin_frame();
        size_t chunk_size =
            std::min(stop_index - processed_count, d_geometry.frame_samples - d_buffered_count);
        if (d_burst_remaining > 0)
            chunk_size = std::min(chunk_size, d_burst_remaining);
        if (d_slot)
            std::memcpy(&d_slot->content.samples[d_buffered_count * d_item_size],
                        samples + processed_count * d_item_size, chunk_size * d_item_size);
        processed_count += chunk_size;
        d_buffered_count += chunk_size;
        d_sample_offset += chunk_size;

        const bool burst_ends = d_burst_remaining > 0 && (d_burst_remaining -= chunk_size) == 0;
        if (burst_ends || d_buffered_count == d_geometry.frame_samples)
            end_frame(burst_ends);
    }
}

void spectrogram_impl::begin_frame()
{
    // Soapy and UHD tag samples that were queued before the retune. A source that delimits bursts
    // or captures tags the exact sample.
    if (std::exchange(d_is_retuned, false) && d_sample_offset != d_exact_offset)
        d_stale_remaining = d_stale_frames;
    if (d_stale_remaining > 0) {
        d_stale_remaining--;
        return;
    }
    const size_t bytes = d_geometry.frame_samples * d_item_size;
    while (!(d_slot = d_pool->acquire_slot(bytes, d_drop_when_busy ? 0ms : 20ms))) {
        if (d_drop_when_busy) {
            d_dropped_frame_count++;
            d_frame_index++;
            return;
        }
        boost::this_thread::interruption_point(); // allows top_block::stop() to interrupt the wait
    }
}

void spectrogram_impl::end_frame(bool at_discontinuity)
{
    size_t sample_count = std::exchange(d_buffered_count, 0);
    auto slot = std::exchange(d_slot, nullptr);
    if (slot && sample_count < d_geometry.min_samples && d_last_2ms.empty()) {
        skip_samples(sample_count);
    } else if (slot) {
        frame& out = slot->content;
        std::byte* samples = out.samples.data();
        if (sample_count < d_geometry.min_samples) {
            const size_t missing_bytes = (d_geometry.min_samples - sample_count) * d_item_size;
            std::memmove(samples + missing_bytes, samples, sample_count * d_item_size);
            std::memcpy(samples, d_last_2ms.data() + d_last_2ms.size() - missing_bytes,
                        missing_bytes);
            sample_count = d_geometry.min_samples;
        }
        if (!at_discontinuity)
            d_last_2ms.assign(samples + (sample_count - d_geometry.min_samples) * d_item_size,
                              samples + sample_count * d_item_size);

        out.index = d_frame_index++;
        out.dropped = d_dropped_frame_count;
        out.halt_flag = d_halt_flag;
        out.first_sample = d_sample_offset - sample_count;
        out.time_s = get_sample_time(out.first_sample);
        out.rx_time.reset();
        if (d_rx_time_origin)
            out.rx_time = d_rx_time_origin->first + (d_rx_time_origin->second + out.time_s);
        out.center_hz = d_center_hz;
        out.sample_rate = d_geometry.sample_rate;
        out.usable_bandwidth_hz = d_usable_bandwidth_hz;
        out.gain_db = d_gain_db;
        out.capture = d_capture;
        out.sample_count = sample_count;
        publish_frame_async(slot);
    }
    if (at_discontinuity || !slot)
        d_last_2ms.clear();
}

void spectrogram_impl::skip_samples(size_t sample_count)
{
    d_skipped_sample_count += sample_count;
    if (!std::exchange(d_warned_short_segment, true))
        d_logger->warn("{} contiguous samples are under 2 ms and cannot be analyzed; set the "
                       "source's buffer or burst size to {} (40 ms), or at least {}",
                       sample_count, d_geometry.frame_samples, d_geometry.min_samples);
}

// Frames are analyzed in parallel, outside the scheduler's thread, and published in order.
void spectrogram_impl::publish_frame_async(std::shared_ptr<frame_slot> slot)
{
    auto analyze_and_publish = [this](std::shared_ptr<frame_slot> slot,
                                      std::future<void> previous_task) {
        try {
            frame& out = slot->content;
            if (!slot->analyzer || slot->analyzer->get_geometry().sample_rate != out.sample_rate)
                slot->analyzer = std::make_unique<front_end>(out.sample_rate);
            slot->analyzer->analyze_samples(out.samples.data(), d_type, out.sample_count, out);
            if (previous_task.valid())
                previous_task.wait();
            message_port_pub(d_port, pmt::make_any(frame_sptr(slot, &out)));
        } catch (const std::exception& error) {
            record_failure(error.what());
        }
    };
    d_publishing = std::async(std::launch::async, analyze_and_publish, std::move(slot),
                              std::move(d_publishing));
}

void spectrogram_impl::wait_for_publishing()
{
    if (d_publishing.valid())
        d_publishing.get();
}

} // namespace gr::specsense
