// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR module, driver=specsense_test, that emulates the interfaces of several radios.
//
// Device arguments:
//   model          generic, hackrf, rtlsdr, lime, lime_mini or b200
//   directory      holds one period of samples for each center frequency, as HZ.cf32
//   overflow_at    sample index at which one overflow is reported
//   stall_at       sample index at which the stream stalls
//   rate_fraction  fraction of the sample rate that is delivered, without a reported overflow
//   max_bandwidth  of the analog filter, in Hz
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <fstream>
#include <mutex>
#include <thread>

namespace
{

using namespace SoapySDR;
using names = std::vector<std::string>;
using steady_clock = std::chrono::steady_clock;

constexpr double queue_depth_s = 0.1; // samples within it keep the previous center frequency
constexpr size_t mtu = 8192;
bool is_open = false;

struct model {
    std::map<std::string, double> max_gains_db;
    names antennas; // the first is the default
};

const std::map<std::string, model> models = {
    {"generic", {{{"RF", 100}}, {"RX"}}},
    {"hackrf", {{{"AMP", 14}, {"LNA", 40}, {"VGA", 62}}, {"TX/RX"}}},
    {"rtlsdr", {{{"TUNER", 50}}, {"RX"}}},
    {"lime", {{{"LNA", 30}, {"PGA", 31}, {"TIA", 12}}, {"LNAL", "LNAH", "LNAW"}}},
    {"lime_mini", {{{"LNA", 30}, {"PGA", 31}, {"TIA", 12}}, {"LNAH", "LNAL_NC", "LNAW", "Auto"}}},
    {"b200", {{{"PGA", 76}}, {"RX2", "TX/RX"}}},
};

class test_device : public Device
{
public:
    explicit test_device(const Kwargs& arguments)
        : d_arguments(arguments), d_model(models.at(d_arguments["model"])),
          d_antenna(d_model.antennas[0])
    {
        if (is_open)
            throw std::runtime_error("the device is already open");
        is_open = true;
    }
    ~test_device() override { is_open = false; }

    size_t getNumChannels(int) const override { return 1; }
    bool hasHardwareTime(const std::string&) const override { return true; }

    names listAntennas(int, size_t) const override { return d_model.antennas; }
    void setAntenna(int, size_t, const std::string& name) override { d_antenna = name; }
    std::string getAntenna(int, size_t) const override { return d_antenna; }

    bool hasGainMode(int, size_t) const override { return true; }
    void setGainMode(int, size_t, bool is_automatic) override { d_has_agc = is_automatic; }
    bool getGainMode(int, size_t) const override { return d_has_agc; }
    names listGains(int, size_t) const override
    {
        names gain_names;
        for (const auto& entry : d_model.max_gains_db)
            gain_names.push_back(entry.first);
        return gain_names;
    }
    Range getGainRange(int, size_t, const std::string& name) const override
    {
        return {0, d_model.max_gains_db.at(name)};
    }
    void setGain(int, size_t, const std::string& name, double gain_db) override
    {
        d_gains_db[name] = std::floor(gain_db);
    }
    double getGain(int, size_t, const std::string& name) const override
    {
        return d_gains_db.count(name) ? d_gains_db.at(name) : 0;
    }

    // As in SoapyUHD, there is no list of master clock rates.
    double getMasterClockRate() const override
    {
        return d_arguments.at("model") == "b200" ? get_argument("master_clock_rate", 16e6) : 0;
    }
    RangeList getSampleRateRange(int, size_t) const override
    {
        const double clock_hz = getMasterClockRate();
        if (clock_hz == 0)
            return {{0.25e6, 30.72e6}};
        RangeList rates;
        for (int decimation = 512; decimation > 0; decimation--)
            rates.emplace_back(clock_hz / decimation, clock_hz / decimation);
        return rates;
    }
    void setSampleRate(int, size_t, double sample_rate) override { d_sample_rate = sample_rate; }
    double getSampleRate(int, size_t) const override { return d_sample_rate; }

    RangeList getBandwidthRange(int, size_t) const override { return {{0.2e6, 56e6}}; }
    void setBandwidth(int, size_t, double bandwidth_hz) override
    {
        d_bandwidth_hz = std::min(bandwidth_hz, get_argument("max_bandwidth", INFINITY));
    }
    double getBandwidth(int, size_t) const override { return d_bandwidth_hz; }

    RangeList getFrequencyRange(int, size_t) const override { return {{24e6, 1700e6}}; }
    double getFrequency(int, size_t) const override { return d_center_hz; }
    void setFrequency(int, size_t, double center_hz, const Kwargs&) override
    {
        std::vector<std::complex<float>> period(std::lround(0.04 * d_sample_rate));
        const auto file_name = std::to_string(std::llround(center_hz)) + ".cf32";
        std::ifstream(d_arguments["directory"] + "/" + file_name, std::ios::binary)
            .read(reinterpret_cast<char*>(period.data()), period.size() * sizeof(period[0]));
        std::lock_guard guard(d_mutex);
        d_center_hz = center_hz;
        d_periods[d_sample_count ? d_sample_count + queue_depth_s * d_sample_rate : 0] = period;
    }

    Stream* setupStream(int, const std::string&, const std::vector<size_t>&, const Kwargs&) override
    {
        return reinterpret_cast<Stream*>(this);
    }
    size_t getStreamMTU(Stream*) const override { return mtu; }
    int activateStream(Stream*, int, long long, size_t) override
    {
        d_start_time = steady_clock::now();
        return 0;
    }

    int readStream(Stream*, void* const* buffers, size_t max_count, int& flags, long long& time_ns,
                   long) override
    {
        const double overflow_at = get_argument("overflow_at", INFINITY);
        const double stall_at = get_argument("stall_at", INFINITY);
        if (d_sample_count == overflow_at) {
            d_arguments.erase("overflow_at");
            return SOAPY_SDR_OVERFLOW;
        }
        if (d_sample_count == stall_at) {
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
            return SOAPY_SDR_TIMEOUT;
        }
        size_t count =
            std::min<double>(max_count, std::min(overflow_at, stall_at) - d_sample_count);
        const double arrival_rate = d_sample_rate * get_argument("rate_fraction", 1);
        std::this_thread::sleep_until(
            d_start_time + std::chrono::duration<double>((d_sample_count + count) / arrival_rate));

        std::lock_guard guard(d_mutex);
        const auto& period = std::prev(d_periods.upper_bound(d_sample_count))->second;
        const size_t offset = d_sample_count % period.size();
        count = std::min(count, period.size() - offset);
        std::copy_n(&period[offset], count, static_cast<std::complex<float>*>(buffers[0]));
        flags = SOAPY_SDR_HAS_TIME;
        time_ns = 1e9 * d_sample_count / d_sample_rate;
        d_sample_count += count;
        return count;
    }

private:
    double get_argument(const std::string& key, double default_value) const
    {
        return d_arguments.count(key) ? std::stod(d_arguments.at(key)) : default_value;
    }

    Kwargs d_arguments;
    model d_model;
    std::string d_antenna;
    std::map<std::string, double> d_gains_db;
    bool d_has_agc = true;
    double d_sample_rate = 1e6, d_bandwidth_hz = 0, d_center_hz = 0;
    std::mutex d_mutex;
    std::map<size_t, std::vector<std::complex<float>>> d_periods; // by first sample index
    size_t d_sample_count = 0;
    steady_clock::time_point d_start_time;
};

KwargsList find_devices(const Kwargs& arguments) { return {arguments}; }
Device* make_device(const Kwargs& arguments) { return new test_device(arguments); }

const Registry registration("specsense_test", &find_devices, &make_device, SOAPY_SDR_ABI_VERSION);

} // namespace
