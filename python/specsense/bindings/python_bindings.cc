// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/specsense/frame.h>
#include <gnuradio/specsense/spectrogram.h>
#include <gnuradio/specsense/subscribers.h>

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <any>

namespace py = pybind11;
using namespace gr::specsense;
using namespace py::literals;

namespace
{

using shared_object = std::shared_ptr<py::object>;

// GNU Radio 3.10 moved PMT's "any" from Boost to the standard library in a point release.
template <typename T, typename Any>
const T* get_payload(const Any& value)
{
    using std::any_cast;
    return any_cast<T>(&value);
}

pmt::pmt_t wrap_message(py::object value)
{
    return pmt::make_any(shared_object(new py::object(std::move(value)), [](py::object* payload) {
        if (Py_IsInitialized()) {
            py::gil_scoped_acquire acquire_gil;
            delete payload;
        }
    }));
}

py::object unwrap_message(const pmt::pmt_t& message)
{
    if (message && pmt::is_any(message)) {
        const auto value = pmt::any_ref(message);
        if (const auto* payload = get_payload<frame_sptr>(value))
            return py::cast(*payload);
        if (const auto* payload = get_payload<shared_object>(value))
            return **payload;
    }
    return py::none();
}

void bind_spectrogram(py::module& module)
{
    py::class_<spectrogram, gr::block, gr::basic_block, spectrogram::sptr>(module, "spectrogram")
        .def(py::init(&spectrogram::make), "sample_rate"_a, "center_freq"_a = 0.0,
             "type"_a = "cf32", "when_busy"_a = "wait", "length_tag"_a = "packet_len",
             "stale_frames"_a = 0)
        .def("set_sample_rate", &spectrogram::set_sample_rate, "sample_rate"_a)
        .def("set_center_freq", &spectrogram::set_center_freq, "center_freq"_a)
        .def("get_dropped_frame_count", &spectrogram::get_dropped_frame_count)
        .def("get_skipped_sample_count", &spectrogram::get_skipped_sample_count)
        .def("get_failure", &spectrogram::get_failure);
}

void bind_bounded_publisher(py::module& module)
{
    py::class_<bounded_publisher>(module, "BoundedPublisher")
        .def(py::init<const gr::basic_block_sptr&, const pmt::pmt_t&, size_t, double>(), "block"_a,
             "port"_a, "max_queue_length"_a, "timeout_s"_a)
        .def("publish_message", &bounded_publisher::publish_message, "message"_a,
             py::call_guard<py::gil_scoped_release>())
        .def("mark_subscribers", &bounded_publisher::mark_subscribers)
        .def("remove_marked_subscribers", &bounded_publisher::remove_marked_subscribers);
}

} // namespace

PYBIND11_MODULE(specsense_python, module)
{
    py::module::import("gnuradio.gr");
    py::module::import("gnuradio.specsense._core");
    bind_spectrogram(module);
    bind_bounded_publisher(module);
    module.def("wrap_message", &wrap_message, "value"_a,
               "Wrap a Python object in a PMT without copying it.");
    module.def("unwrap_message", &unwrap_message, "message"_a,
               "Return the Frame or Python object in a PMT, or None.");
}
