// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/specsense/subscribers.h>

// basic_block.h, included above, must precede block_registry.h: the two include each other.
#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>

#include <chrono>
#include <thread>

namespace gr::specsense
{
namespace
{

struct subscription {
    pmt::pmt_t target;    // the pair (alias, port)
    gr::block_sptr block; // null if it has been deleted
};

std::vector<subscription> list_subscriptions(gr::basic_block& block, const pmt::pmt_t& port)
{
    std::vector<subscription> subscriptions;
    for (auto rest = block.message_subscribers(port); pmt::is_pair(rest); rest = pmt::cdr(rest)) {
        auto& entry = subscriptions.emplace_back(subscription{pmt::car(rest), nullptr});
        try {
            entry.block =
                gr::cast_to_block_sptr(global_block_registry.block_lookup(pmt::car(entry.target)));
        } catch (const std::exception&) { // the registry has no lookup that does not throw
        }
    }
    return subscriptions;
}

void collect_downstream_ids(gr::basic_block& block, std::set<long>& ids)
{
    const auto ports = block.message_ports_out();
    for (size_t index = 0; index < pmt::length(ports); index++)
        for (const auto& entry : list_subscriptions(block, pmt::vector_ref(ports, index)))
            if (entry.block && ids.insert(entry.block->unique_id()).second)
                collect_downstream_ids(*entry.block, ids);
}

//! Returns null for a block with streams. The scheduler reads the done flag only of those.
gr::block_detail_sptr get_message_only_detail(const gr::block_sptr& block)
{
    const auto detail = block ? block->detail() : nullptr;
    return detail && detail->ninputs() + detail->noutputs() == 0 ? detail : nullptr;
}

} // namespace

std::set<long> find_downstream_ids(gr::basic_block& block)
{
    std::set<long> ids;
    collect_downstream_ids(block, ids);
    return ids;
}

bounded_publisher::bounded_publisher(const gr::basic_block_sptr& block, const pmt::pmt_t& port,
                                     size_t max_queue_length, double timeout_s)
    : d_block(block), d_port(port), d_max_queue_length(max_queue_length), d_timeout_s(timeout_s)
{
}

std::vector<std::string> bounded_publisher::publish_message(const pmt::pmt_t& message)
{
    std::vector<std::string> dropped_aliases;
    for (const auto& [target, subscriber] : list_subscriptions(*d_block, d_port)) {
        if (subscriber && wait_for_space(*subscriber, pmt::cdr(target)))
            subscriber->post(pmt::cdr(target), message);
        else
            dropped_aliases.push_back(pmt::symbol_to_string(pmt::car(target)));
    }
    return dropped_aliases;
}

bool bounded_publisher::wait_for_space(gr::block& subscriber, const pmt::pmt_t& port)
{
    using clock = std::chrono::steady_clock;
    const auto deadline = clock::now() + std::chrono::duration<double>(d_timeout_s);
    while (subscriber.nmsgs(port) >= d_max_queue_length) {
        if (d_timed_out_ids.count(subscriber.unique_id()) || clock::now() > deadline) {
            d_timed_out_ids.insert(subscriber.unique_id());
            return false;
        }
        // After lock() or stop(), the queue exceeds its bound by at most the frames in the pool.
        if (boost::this_thread::interruption_requested())
            return true;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    d_timed_out_ids.erase(subscriber.unique_id());
    return true;
}

void bounded_publisher::mark_subscribers()
{
    for (const auto& entry : list_subscriptions(*d_block, d_port))
        if (const auto detail = get_message_only_detail(entry.block))
            detail->set_done(true);
}

void bounded_publisher::remove_marked_subscribers()
{
    for (const auto& entry : list_subscriptions(*d_block, d_port)) {
        const auto detail = get_message_only_detail(entry.block);
        if (!entry.block || (detail && detail->done()))
            d_block->message_port_unsub(d_port, entry.target);
    }
}

} // namespace gr::specsense
