// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/specsense/front_end.h>
#include <gnuradio/specsense/row_fft.h>

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::specsense;
using namespace py::literals;

namespace
{

using complex_array = py::array_t<std::complex<float>, py::array::c_style>;

//! Returns a read-only array that references \p owner, so that its frame is not reused.
py::array create_view(const py::object& owner, const py::dtype& type,
                      std::vector<py::ssize_t> shape, const void* data)
{
    py::array array(type, std::move(shape), data, owner);
    array.attr("flags").attr("writeable") = false;
    return array;
}

template <typename Shape>
auto create_feature_getter(std::vector<float> frame::* member, Shape shape)
{
    return [=](const py::object& self) {
        const auto& source = self.cast<const frame&>();
        return create_view(self, py::dtype::of<float>(), shape(source), (source.*member).data());
    };
}

const std::pair<sample_type, const char*> numpy_types[] = {{sample_type::cf32, "complex64"},
                                                           {sample_type::ci16, "int16"},
                                                           {sample_type::ci8, "int8"},
                                                           {sample_type::cu8, "uint8"}};

py::object get_samples(const py::object& self)
{
    const auto& source = self.cast<const frame&>();
    if (source.samples.empty())
        return py::none();
    std::vector<py::ssize_t> shape{py::ssize_t(source.sample_count)};
    if (source.type != sample_type::cf32)
        shape.push_back(2);
    return create_view(self, py::dtype(numpy_types[int(source.type)].second), shape,
                       source.samples.data());
}

struct sample_buffer {
    const void* data;
    sample_type type;
    size_t sample_count;
};

sample_buffer to_sample_buffer(const py::array& samples)
{
    for (const auto& [type, name] : numpy_types)
        if (samples.dtype().equal(py::dtype(name)) && samples.flags() & py::array::c_style)
            return {samples.data(), type, samples.nbytes() / get_sample_size(type)};
    throw py::type_error("samples must be contiguous complex64, or int16, int8 or uint8 pairs");
}

frame_sptr analyze_samples(front_end& self, const py::array& samples)
{
    const auto in = to_sample_buffer(samples);
    py::gil_scoped_release release_gil;
    auto out = std::make_shared<frame>();
    self.analyze_samples(in.data, in.type, in.sample_count, *out);
    return out;
}

template <typename Out>
void transform_rows(row_fft& self, const complex_array& values, bool inverse, Out* out)
{
    if (values.ndim() == 0 || values.shape(values.ndim() - 1) != self.size())
        throw py::value_error("the last axis of values must have the FFT size " +
                              std::to_string(self.size()));
    const size_t row_count = values.size() / self.size();
    py::gil_scoped_release release_gil;
    if constexpr (std::is_same_v<Out, float>)
        self.compute_power(values.data(), row_count, inverse, out);
    else
        self.transform_rows(values.data(), row_count, inverse, out);
}

void bind_frame(py::module& module)
{
    using shape = std::vector<py::ssize_t>;
    py::class_<frame, frame_sptr>(module, "Frame")
        .def_readwrite("index", &frame::index)
        .def_readwrite("first_sample", &frame::first_sample)
        .def_readwrite("time_s", &frame::time_s)
        .def_readwrite("center_hz", &frame::center_hz)
        .def_readonly("dropped", &frame::dropped)
        .def_readonly("rx_time", &frame::rx_time)
        .def_readonly("sample_rate", &frame::sample_rate)
        .def_readonly("usable_bandwidth_hz", &frame::usable_bandwidth_hz)
        .def_readwrite("gain_db", &frame::gain_db)
        .def_readwrite("capture", &frame::capture)
        .def_readonly("sample_count", &frame::sample_count)
        .def_readonly("stft_frame_count", &frame::stft_frame_count)
        .def_readonly("columns", &frame::columns)
        .def_readonly("floor_dbfs", &frame::floor_dbfs)
        .def_readonly("clipped", &frame::clipped_fraction)
        .def(
            "halt_stream",
            [](frame& f) {
                if (f.halt_flag)
                    *f.halt_flag = true;
            },
            "End the stream that this frame came from.")
        .def_property_readonly("samples", &get_samples)
        .def_property_readonly(
            "image",
            create_feature_getter(
                &frame::image, [](const frame& f) { return shape{f.stft_frame_count, f.columns}; }))
        .def_property_readonly(
            "power", create_feature_getter(
                         &frame::power,
                         [](const frame& f) {
                             return shape{f.stft_frame_count / stft_frames_per_row, f.columns};
                         }))
        .def_property_readonly("spectrum",
                               create_feature_getter(&frame::spectrum,
                                                     [](const frame& f) {
                                                         return shape{f.columns * bins_per_column};
                                                     }))
        .def_property_readonly("lags", create_feature_getter(&frame::lags, [](const frame& f) {
                                   return shape{2, lag_feature_count, f.columns};
                               }));
}

void bind_front_end(py::module& module)
{
    py::class_<geometry>(module, "Geometry")
        .def(py::init<double>(), "sample_rate"_a)
        .def_readonly("sample_rate", &geometry::sample_rate)
        .def_readonly("window_size", &geometry::window_size)
        .def_readonly("fft_size", &geometry::fft_size)
        .def_readonly("columns", &geometry::columns)
        .def_readonly("frame_samples", &geometry::frame_samples)
        .def_readonly("min_samples", &geometry::min_samples);

    py::class_<front_end>(module, "FrontEnd")
        .def(py::init<double>(), "sample_rate"_a, py::call_guard<py::gil_scoped_release>())
        .def_property_readonly("geometry", &front_end::get_geometry)
        .def("analyze", &analyze_samples, "samples"_a);

    // Models store these keys, so they must not be renamed.
    module.attr("FRONT_END") =
        py::dict("version"_a = front_end_version, "hop_rate"_a = stft_frame_rate_hz,
                 "hops_per_row"_a = stft_frames_per_row, "bins_per_column"_a = bins_per_column,
                 "lag_planes"_a = lag_feature_count, "window_taper"_a = tukey_alpha,
                 "lowest_db"_a = min_level_db);
}

void bind_row_fft(py::module& module)
{
    py::class_<row_fft>(module, "RowFft")
        .def(py::init<int>(), "size"_a)
        .def_static("supports_size", &row_fft::supports_size, "size"_a)
        .def(
            "transform_rows",
            [](row_fft& self, complex_array& values, bool inverse) {
                transform_rows(self, values, inverse, values.mutable_data());
            },
            "values"_a.noconvert(), "inverse"_a)
        .def(
            "compute_power",
            [](row_fft& self, const complex_array& values, bool inverse) {
                py::array_t<float> out(std::vector(values.shape(), values.shape() + values.ndim()));
                transform_rows(self, values, inverse, out.mutable_data());
                return out;
            },
            "values"_a, "inverse"_a)
        .def(
            "compute_spectrum",
            [](row_fft& self, const py::array& samples, size_t first_bin, complex_array& out) {
                const auto in = to_sample_buffer(samples);
                auto* bins = out.mutable_data();
                py::gil_scoped_release release_gil;
                self.compute_spectrum(in.data, in.type, in.sample_count, first_bin, out.size(),
                                      bins);
            },
            "samples"_a, "first"_a, "out"_a.noconvert());
}

} // namespace

PYBIND11_MODULE(_core, module)
{
    bind_frame(module);
    bind_front_end(module);
    bind_row_fft(module);
}
