// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "aligned_floats.h"

namespace gr::specsense
{

//! Split-complex storage (separate real and imaginary arrays), which vectorizes without shuffles.
class split_vector
{
public:
    explicit split_vector(int size = 0)
        : d_start_offset(allocate_start_offset()), d_stride(size + padding),
          d_values(d_start_offset + 2 * d_stride)
    {
    }
    float* real() { return d_values.data() + d_start_offset; }
    float* imag() { return real() + d_stride; }
    const float* real() const { return d_values.data() + d_start_offset; }
    const float* imag() const { return real() + d_stride; }
    void clear() { d_values.clear(); }

private:
    static constexpr int padding = 16; // zeros on both sides, for reads at shifted bins

    // Large allocations share one page offset and therefore one cache set. Staggered offsets avoid
    // conflict misses, which make loops over many vectors several times slower.
    static int allocate_start_offset()
    {
        static thread_local unsigned instance_count = 0;
        return padding * (1 + 3 * instance_count++ % 64);
    }

    int d_start_offset, d_stride;
    aligned_floats d_values;
};

} // namespace gr::specsense
