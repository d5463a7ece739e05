// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <cstddef>
#include <vector>

namespace gr::specsense
{

//! The unread contents of one stream buffer, in samples of the block that took the snapshot.
struct buffer_snapshot {
    size_t sample_count = 0;
    std::vector<std::byte> samples; //!< empty if an upstream block had yet to process them
    std::vector<gr::tag_t> tags;    //!< sorted; offsets are relative to the first sample
    size_t processed_count = 0;
};

//! Returns the snapshots of the buffers from \p sink up to its source, in stream order. No thread
//! of the flowgraph may be running.
std::vector<buffer_snapshot> snapshot_upstream_buffers(const gr::block& sink);

} // namespace gr::specsense
