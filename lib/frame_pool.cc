// SPDX-License-Identifier: GPL-3.0-or-later
#include "frame_pool.h"

#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <algorithm>
#include <thread>

namespace gr::specsense
{
namespace
{

// One frame per core, plus six to keep the cores busy during a cell search. The pool is limited to
// 100 MB, but always has 4 to 10 frames.
size_t compute_capacity(size_t frame_bytes)
{
    static const size_t preferred_count = std::thread::hardware_concurrency() + 6;
    return std::clamp<size_t>(std::min<size_t>(preferred_count, 100e6 / frame_bytes), 4, 10);
}

// With 4 KiB pages, the page faults of a new buffer take longer than the frame's analysis.
void resize_buffer_with_huge_pages(std::vector<std::byte>& samples, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    constexpr size_t huge_page_bytes = 2 << 20;
    if (bytes > samples.capacity()) {
        samples.clear();
        samples.reserve(bytes);
        void* start = samples.data();
        if (size_t remaining_bytes = bytes;
            std::align(huge_page_bytes, huge_page_bytes, start, remaining_bytes))
            madvise(start, remaining_bytes, MADV_HUGEPAGE);
    }
#endif
    samples.resize(bytes);
}

} // namespace

std::shared_ptr<frame_slot> frame_pool::acquire_slot(size_t frame_bytes,
                                                     std::chrono::milliseconds timeout)
{
    std::unique_lock lock(d_mutex);
    if (!d_slot_released.wait_for(lock, timeout,
                                  [&] { return d_acquired_count < compute_capacity(frame_bytes); }))
        return nullptr;
    if (d_free_slots.empty())
        d_free_slots.push_back(std::make_unique<frame_slot>());
    frame_slot* slot = d_free_slots.back().release();
    d_free_slots.pop_back();
    d_acquired_count++;
    lock.unlock();
    std::shared_ptr<frame_slot> acquired(slot, [pool = shared_from_this()](frame_slot* released) {
        std::lock_guard guard(pool->d_mutex);
        pool->d_free_slots.emplace_back(released);
        pool->d_acquired_count--;
        pool->d_slot_released.notify_all();
    });
    resize_buffer_with_huge_pages(slot->content.samples, frame_bytes);
    return acquired;
}

size_t frame_pool::wait_for_all_slots(std::chrono::milliseconds timeout)
{
    std::unique_lock lock(d_mutex);
    d_slot_released.wait_for(lock, timeout, [&] { return d_acquired_count == 0; });
    return d_acquired_count;
}

void frame_pool::delete_free_slots()
{
    std::lock_guard guard(d_mutex);
    d_free_slots.clear();
#ifdef __GLIBC__
    malloc_trim(0); // otherwise each thread's arena keeps the freed frames resident
#endif
}

} // namespace gr::specsense
