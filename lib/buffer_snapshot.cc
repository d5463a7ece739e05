// SPDX-License-Identifier: GPL-3.0-or-later
#include "buffer_snapshot.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>

#include <cmath>

namespace gr::specsense
{
namespace
{

gr::buffer_reader_sptr get_first_input(const gr::block& block)
{
    const auto detail = block.detail();
    return detail && detail->ninputs() > 0 ? detail->input(0) : nullptr;
}

//! Returns null if the block has been deleted.
gr::block_sptr get_writer(gr::buffer& buffer)
{
    try {
        return buffer.link();
    } catch (const std::bad_weak_ptr&) {
        return nullptr;
    }
}

} // namespace

std::vector<buffer_snapshot> snapshot_upstream_buffers(const gr::block& sink)
{
    std::vector<buffer_snapshot> snapshots;
    double samples_per_item = 1;
    bool has_final_samples = true; // true while only throttles are between the buffer and the sink
    for (auto reader = get_first_input(sink); reader;) {
        const auto buffer = reader->buffer();
        const uint64_t first = reader->nitems_read(), item_count = reader->items_available();
        auto& snapshot = snapshots.emplace_back();
        snapshot.sample_count = std::llround(item_count * samples_per_item);
        if (has_final_samples) {
            const auto* items = static_cast<const std::byte*>(reader->read_pointer());
            snapshot.samples.assign(items, items + item_count * reader->get_sizeof_item());
        }
        for (auto entry = buffer->get_tags_begin(); entry != buffer->get_tags_end(); ++entry) {
            if (gr::tag_t tag = entry->second;
                first <= tag.offset && tag.offset < first + item_count) {
                tag.offset = std::llround((tag.offset - first) * samples_per_item);
                snapshot.tags.push_back(tag);
            }
        }

        const auto writer = get_writer(*buffer);
        if (!writer)
            break;
        samples_per_item *= writer->relative_rate();
        has_final_samples &= writer->name() == "throttle";
        reader = get_first_input(*writer);
    }
    return snapshots;
}

} // namespace gr::specsense
