// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/blocks/vector_source.h>
#include <gnuradio/specsense/spectrogram.h>
#include <gnuradio/top_block.h>

#include <boost/test/unit_test.hpp>

#include <any>

using namespace gr::specsense;

namespace
{

constexpr double sample_rate = 1.92e6;
constexpr size_t frame_samples = 76800;

//! Records each frame's sample count and center frequency without retaining the frame.
struct frame_log : gr::block {
    frame_log()
        : gr::block("frame_log", gr::io_signature::make(0, 0, 0), gr::io_signature::make(0, 0, 0))
    {
        message_port_register_in(pmt::mp("frames"));
        set_msg_handler(pmt::mp("frames"), [this](const pmt::pmt_t& message) {
            using std::any_cast;
            const auto payload = pmt::any_ref(message);
            const frame& content = **any_cast<frame_sptr>(&payload);
            sample_counts.push_back(content.sample_count);
            center_frequencies.push_back(content.center_hz);
        });
    }
    std::vector<size_t> sample_counts;
    std::vector<double> center_frequencies;
};

std::shared_ptr<frame_log> run_flowgraph(size_t sample_count,
                                         const std::vector<gr::tag_t>& tags = {})
{
    auto flowgraph = gr::make_top_block("test");
    auto block = spectrogram::make(sample_rate, 806e6);
    auto log = gnuradio::make_block_sptr<frame_log>();
    flowgraph->connect(gr::blocks::vector_source_c::make(
                           std::vector<gr_complex>(sample_count, 0.5f), false, 1, tags),
                       0, block, 0);
    flowgraph->msg_connect(block, "frames", log, "frames");
    flowgraph->run();
    return log;
}

} // namespace

BOOST_AUTO_TEST_SUITE(spectrogram_suite)

BOOST_AUTO_TEST_CASE(test_spectrogram_always_publishes_last_partial_frame)
{
    const std::vector<size_t> expected{frame_samples, 5000};
    for (int attempt = 0; attempt < 100; attempt++)
        BOOST_TEST(run_flowgraph(frame_samples + 5000)->sample_counts == expected,
                   boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(test_spectrogram_ends_frame_at_rx_freq_tag)
{
    gr::tag_t tag;
    tag.offset = 10000;
    tag.key = pmt::mp("rx_freq");
    tag.value = pmt::from_double(1815e6);
    const auto log = run_flowgraph(frame_samples + 10000, {tag});
    const std::vector<size_t> sample_counts{10000, frame_samples};
    const std::vector<double> center_frequencies{806e6, 1815e6};
    BOOST_TEST(log->sample_counts == sample_counts, boost::test_tools::per_element());
    BOOST_TEST(log->center_frequencies == center_frequencies, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(test_spectrogram_rejects_invalid_parameters)
{
    BOOST_CHECK_THROW(spectrogram::make(61.44), std::invalid_argument);
    BOOST_CHECK_THROW(spectrogram::make(sample_rate, 0, "float"), std::invalid_argument);
    BOOST_CHECK_THROW(spectrogram::make(sample_rate, 0, "cf32", "skip"), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
