// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstring>
#include <vector>

namespace gr::specsense
{

//! Zero-initialized floats, aligned so that no SIMD vector spans two cache lines.
class aligned_floats
{
public:
    explicit aligned_floats(size_t count = 0) : d_cache_lines((count + 15) / 16) {}
    float* data() { return reinterpret_cast<float*>(d_cache_lines.data()); }
    const float* data() const { return reinterpret_cast<const float*>(d_cache_lines.data()); }
    void clear()
    {
        std::memset(d_cache_lines.data(), 0, d_cache_lines.size() * sizeof(cache_line));
    }

private:
    struct alignas(64) cache_line {
        float values[16];
    };
    std::vector<cache_line> d_cache_lines;
};

} // namespace gr::specsense
