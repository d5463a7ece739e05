// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/specsense/frame.h>

namespace gr::specsense
{

struct sample_levels {
    double reference_amplitude; //!< near the peak; scales powers into float range
    double clipped_fraction;    //!< fraction of values at the ADC's full scale
};

//! Estimates the levels from a few thousand evenly spaced I and Q values.
sample_levels measure_levels(const void* samples, sample_type type, size_t sample_count);

} // namespace gr::specsense
