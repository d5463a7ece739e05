// SPDX-License-Identifier: GPL-3.0-or-later
#include "fft.h"
#include "butterfly.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace gr::specsense
{
namespace
{

using namespace simd;

//! Divides \p size by its factors that have a butterfly, and returns them, largest first.
std::vector<int> extract_radices(int& size)
{
    std::vector<int> radices;
    for (int radix : {8, 7, 5, 4, 3, 2})
        for (; size % radix == 0; size /= radix)
            radices.push_back(radix);
    return radices;
}

std::complex<float> compute_twiddle(int exponent, int size)
{
    return std::complex<float>(std::polar(1.0, -2 * M_PI * exponent / size));
}

//! Returns the first row of a tile. The last tile overlaps the previous one if it is incomplete.
int get_tile_start(int row, int rows, int lanes) { return std::min(row, rows - lanes); }

template <int lanes, typename T>
INLINE complex_vector<lanes> read_row(const T* values)
{
    if constexpr (std::is_same_v<T, float>) {
        auto re = load_vector<floats<lanes>>(values),
             im = load_vector<floats<lanes>>(values + lanes);
        if constexpr (lanes == 8) { // one shuffle of 128-bit halves, then one within each half
            deinterleave_lanes<4, 8>(re, im);
            deinterleave_lanes<1, 4>(re, im);
        } else {
            deinterleave_lanes<1, lanes>(re, im);
        }
        return {re, im};
    } else {
        // Load each IQ pair as one integer, then extract I and Q with shifts.
        static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
        constexpr int bits = 8 * sizeof(T);
        using pair = std::conditional_t<bits == 16, int32_t, int16_t>;
        ints<lanes> pairs;
        UNROLLED
        for (int i = 0; i < lanes; i++)
            pairs[i] = load_vector<pair>(values + 2 * i);
        if constexpr (std::is_unsigned_v<T>)
            pairs ^= ~0x7fff | 0x8080;
        using bit_pattern = typename vector_of<uint32_t, lanes>::type;
        const auto low = ints<lanes>(bit_pattern(pairs) << (32 - bits)) >> (32 - bits);
        complex_vector<lanes> row{__builtin_convertvector(low, floats<lanes>),
                                  __builtin_convertvector(pairs >> bits, floats<lanes>)};
        if constexpr (std::is_unsigned_v<T>) // unsigned samples are centered on 127.5
            return {row.re + 0.5f, row.im + 0.5f};
        return row;
    }
}

} // namespace

template <int lanes>
struct fft::engine {
    struct [[gnu::may_alias]] row {
        floats<lanes> re, im;
    };
    using values = complex_vector<lanes>;

    template <typename T>
    INLINE static void load_windowed_samples(const fft& plan, const input& in, row* work)
    {
        const T *samples = static_cast<const T*>(in.samples),
                *prefetch_samples = static_cast<const T*>(in.prefetch_samples);
        const float* window = in.window;
        const int complete_row_count = in.sample_count / lanes,
                  block_size = plan.d_stages[0].distance;
        row* rows = work;
        for (int first = 0; first < plan.d_row_count;
             first += block_size, rows++) { // skip the padding row
            int m = first;
            for (const int end = std::min(first + block_size, complete_row_count); m < end; m++) {
                __builtin_prefetch(prefetch_samples + 2 * lanes * m, 0, 2);
                const values x = read_row<lanes>(samples + 2 * lanes * m);
                const auto weights = load_vector<floats<lanes>>(window + lanes * m);
                rows[m] = row{x.re * weights, x.im * weights};
            }
            for (; m < first + block_size; m++)
                rows[m] = row{};
        }
        for (int n = lanes * complete_row_count; n < in.sample_count; n++) {
            constexpr float zero_level = std::is_unsigned_v<T> ? 127.5f : 0;
            row& partial_row = work[complete_row_count + complete_row_count / block_size];
            partial_row.re[n % lanes] = (samples[2 * n] - zero_level) * window[n];
            partial_row.im[n % lanes] = (samples[2 * n + 1] - zero_level) * window[n];
        }
    }

    template <int radix, bool has_twiddles>
    INLINE static void transform_group(row* rows, int stride, const std::complex<float>* twiddles)
    {
        values x[radix];
        UNROLLED
        for (int n = 0; n < radix; n++)
            x[n] = {rows[n * stride].re, rows[n * stride].im};
        apply_butterfly<radix>(x);
        UNROLLED
        for (int k = 0; k < radix; k++) {
            if (has_twiddles && k > 0)
                x[k] = x[k].multiply_by_complex(twiddles[k - 1].real(), twiddles[k - 1].imag());
            rows[k * stride].re = x[k].re;
            rows[k * stride].im = x[k].im;
        }
    }

    template <int radix>
    INLINE static void run_stage(const stage& current_stage, row* rows, int row_count, int stride)
    {
        const int distance = current_stage.distance;
        const auto* twiddles = current_stage.twiddles.data();
        for (row* end = rows + row_count; rows < end; rows += radix * distance) {
            transform_group<radix, false>(rows, stride, nullptr);
            for (int j = 1; j < distance; j++)
                transform_group<radix, true>(rows + j, stride, twiddles + (j - 1) * (radix - 1));
        }
    }

    INLINE static void run_stage(const stage& current_stage, row* rows, int row_count, int stride)
    {
        switch (current_stage.radix) {
        case 2:
            return run_stage<2>(current_stage, rows, row_count, stride);
        case 3:
            return run_stage<3>(current_stage, rows, row_count, stride);
        case 4:
            return run_stage<4>(current_stage, rows, row_count, stride);
        case 5:
            return run_stage<5>(current_stage, rows, row_count, stride);
        case 7:
            return run_stage<7>(current_stage, rows, row_count, stride);
        default:
            return run_stage<8>(current_stage, rows, row_count, stride);
        }
    }

    INLINE static void transform_across_lanes(const fft& plan, const row* work, float* out_re,
                                              float* out_im)
    {
        const int rows = plan.d_row_count;
        const int* row_of_bin = plan.d_row_of_bin.data();
        const row* twiddles = reinterpret_cast<const row*>(plan.d_cross_lane_twiddles.data());
        for (int tile = 0; tile < rows; tile += lanes, twiddles += lanes - 1) {
            const int first = get_tile_start(tile, rows, lanes);
            floats<lanes> re[lanes], im[lanes];
            UNROLLED
            for (int i = 0; i < lanes; i++)
                re[i] = work[row_of_bin[first + i]].re;
            transpose_tile<lanes>(re);
            UNROLLED
            for (int i = 0; i < lanes; i++)
                im[i] = work[row_of_bin[first + i]].im;
            transpose_tile<lanes>(im);
            values x[lanes];
            UNROLLED
            for (int n = 0; n < lanes; n++) {
                x[n] = {re[n], im[n]};
                if (n > 0)
                    x[n] = x[n].multiply_by_complex(twiddles[n - 1].re, twiddles[n - 1].im);
            }
            apply_butterfly<lanes>(x);
            UNROLLED
            for (int k = 0; k < lanes; k++) {
                const int centered_bin = first + (k ^ lanes / 2) * rows;
                store_vector(x[k].re, out_re + centered_bin);
                store_vector(x[k].im, out_im + centered_bin);
            }
        }
    }

    INLINE static void run_transform(fft& plan, const input& in, split_vector& out)
    {
        row* work = reinterpret_cast<row*>(plan.d_work_buffer.data());
        switch (in.type) {
        case sample_type::cf32:
            load_windowed_samples<float>(plan, in, work);
            break;
        case sample_type::ci16:
            load_windowed_samples<int16_t>(plan, in, work);
            break;
        case sample_type::ci8:
            load_windowed_samples<int8_t>(plan, in, work);
            break;
        case sample_type::cu8:
            load_windowed_samples<uint8_t>(plan, in, work);
        }
        // The first stage splits the rows into blocks, which then stay in cache for all stages.
        const auto& stages = plan.d_stages;
        const int block_size = stages[0].distance;
        run_stage(stages[0], work, 1, block_size + 1);
        for (int block_index = 0; block_index < stages[0].radix; block_index++)
            for (auto current_stage = stages.begin() + 1; current_stage != stages.end();
                 ++current_stage)
                run_stage(*current_stage, work + block_index * (block_size + 1), block_size,
                          current_stage->distance);
        transform_across_lanes(plan, work, out.real(), out.imag());
    }

    TARGET_512_BITS static void run_transform_512(fft& plan, const input& in, split_vector& out)
    {
        run_transform(plan, in, out);
    }
    TARGET_256_BITS static void run_transform_256(fft& plan, const input& in, split_vector& out)
    {
        run_transform(plan, in, out);
    }
};

bool fft::supports_size(int size)
{
    if (size < 16 || size % 4 != 0)
        return false;
    extract_radices(size);
    return size == 1;
}

fft::fft(int size, int max_lane_count)
    : d_size(size), d_lane_count(std::min(max_lane_count, get_max_lane_count()))
{
    if (!supports_size(size))
        throw std::invalid_argument(
            "unsupported FFT size " + std::to_string(size) +
            ": expected a multiple of 4, at least 16, with no prime factor above 7");
    while (size % d_lane_count != 0 || size < d_lane_count * d_lane_count)
        d_lane_count /= 2;
    d_row_count = size / d_lane_count;

    int remaining_factor = d_row_count, span = d_row_count;
    for (int radix : extract_radices(remaining_factor)) {
        stage& current_stage = d_stages.emplace_back(stage{radix, span / radix, {}});
        for (int j = 1; j < current_stage.distance; j++)
            for (int k = 1; k < radix; k++)
                current_stage.twiddles.push_back(compute_twiddle(j * k, span));
        span = current_stage.distance;
    }

    // A padding row after each block maps a butterfly's rows to different cache sets.
    d_work_buffer = aligned_floats(2 * d_lane_count * (d_row_count + d_stages[0].radix));
    for (int bin = 0; bin < d_row_count; bin++) {
        int row = bin % d_stages[0].radix, digits = bin;
        for (const stage& current_stage : d_stages) {
            row += digits % current_stage.radix * current_stage.distance;
            digits /= current_stage.radix;
        }
        d_row_of_bin.push_back(row);
    }

    d_cross_lane_twiddles = aligned_floats(2 * (d_lane_count - 1) * (d_row_count + d_lane_count));
    float* twiddle_values = d_cross_lane_twiddles.data();
    for (int tile = 0; tile < d_row_count; tile += d_lane_count)
        for (int n = 1; n < d_lane_count; n++, twiddle_values += 2 * d_lane_count)
            for (int i = 0; i < d_lane_count; i++) {
                const auto value = compute_twiddle(
                    n * (get_tile_start(tile, d_row_count, d_lane_count) + i), size);
                twiddle_values[i] = value.real();
                twiddle_values[d_lane_count + i] = value.imag();
            }
}

void fft::transform_samples(const input& in, split_vector& out)
{
#ifdef HAS_X86_LEVEL
    if (d_lane_count == 16)
        return engine<16>::run_transform_512(*this, in, out);
    if (d_lane_count == 8)
        return engine<8>::run_transform_256(*this, in, out);
#endif
    engine<4>::run_transform(*this, in, out);
}

} // namespace gr::specsense
