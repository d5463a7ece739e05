// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

namespace gr::specsense
{

/*!
 * The process's streams that can still publish frames. GNU Radio terminates a message sink when any
 * one of its senders terminates, so a stream must outlast every stream that shares a block with it.
 */
void add_active_stream(gr::block& sender);
void remove_active_stream(const gr::block& sender);

//! Waits until no active stream reaches a block downstream of \p sender. An interruption point.
void wait_for_merging_streams(gr::block& sender);

} // namespace gr::specsense
