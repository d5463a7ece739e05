// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>
#include <gnuradio/specsense/api.h>

#include <set>

namespace gr::specsense
{

//! Returns the unique ids of the blocks that receive messages from \p block, also indirectly.
SPECSENSE_API std::set<long> find_downstream_ids(gr::basic_block& block);

//! Publishes on one message port with backpressure, which GNU Radio's message queues lack.
class SPECSENSE_API bounded_publisher
{
public:
    /*!
     * \param max_queue_length publishing waits while a subscriber's queue has this many messages
     * \param timeout_s after this time without progress, the subscriber is presumed terminated, and
     *        its messages are dropped until it reads one
     */
    bounded_publisher(const gr::basic_block_sptr& block, const pmt::pmt_t& port,
                      size_t max_queue_length, double timeout_s);

    //! Returns the aliases of the subscribers for which the message was dropped.
    std::vector<std::string> publish_message(const pmt::pmt_t& message);

    /*!
     * GNU Radio's msg_disconnect resolves every output of a hierarchical block to its first, so the
     * subscribers of other outputs stay subscribed. Call mark_subscribers from the block's stop and
     * remove_marked_subscribers from its start: in between, the scheduler clears the mark of each
     * block that is still in the flowgraph.
     */
    void mark_subscribers();
    void remove_marked_subscribers();

private:
    bool wait_for_space(gr::block& subscriber, const pmt::pmt_t& port);

    const gr::basic_block_sptr d_block;
    const pmt::pmt_t d_port;
    const size_t d_max_queue_length;
    const double d_timeout_s;
    std::set<long> d_timed_out_ids;
};

} // namespace gr::specsense
