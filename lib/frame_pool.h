// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/front_end.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace gr::specsense
{

//! A frame with its own front end, so that several frames can be analyzed in parallel.
struct frame_slot {
    frame content;
    std::unique_ptr<front_end> analyzer;
};

//! A bounded pool of slots. The bound also limits the length of downstream message queues.
class frame_pool : public std::enable_shared_from_this<frame_pool>
{
public:
    //! Returns a slot that is released with its last reference, or null after \p timeout.
    std::shared_ptr<frame_slot> acquire_slot(size_t frame_bytes, std::chrono::milliseconds timeout);

    //! Returns the number of slots that are still acquired, after at most \p timeout.
    size_t wait_for_all_slots(std::chrono::milliseconds timeout);

    void delete_free_slots();

private:
    std::mutex d_mutex;
    std::condition_variable d_slot_released;
    std::vector<std::unique_ptr<frame_slot>> d_free_slots;
    size_t d_acquired_count = 0;
};

} // namespace gr::specsense
