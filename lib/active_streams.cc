// SPDX-License-Identifier: GPL-3.0-or-later
#include "active_streams.h"

#include <gnuradio/specsense/subscribers.h>

#include <map>

namespace gr::specsense
{
namespace
{

struct stream_registry {
    gr::thread::mutex mutex;
    gr::thread::condition_variable stream_removed;
    std::multimap<const gr::block*, long> downstream_ids; // by sender
};

// Never destroyed, because a flowgraph's threads can still run when the process exits.
stream_registry& registry = *new stream_registry;

} // namespace

void add_active_stream(gr::block& sender)
{
    const auto ids = find_downstream_ids(sender);
    gr::thread::scoped_lock lock(registry.mutex);
    for (const long id : ids)
        registry.downstream_ids.emplace(&sender, id);
}

void remove_active_stream(const gr::block& sender)
{
    gr::thread::scoped_lock lock(registry.mutex);
    registry.downstream_ids.erase(&sender);
    registry.stream_removed.notify_all();
}

void wait_for_merging_streams(gr::block& sender)
{
    const auto ids = find_downstream_ids(sender);
    gr::thread::scoped_lock lock(registry.mutex);
    registry.stream_removed.wait(lock, [&] {
        return std::none_of(registry.downstream_ids.begin(), registry.downstream_ids.end(),
                            [&](const auto& entry) { return ids.count(entry.second); });
    });
}

} // namespace gr::specsense
