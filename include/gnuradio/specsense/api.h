// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

// Defined without <gnuradio/attributes.h>, because the core also builds without GNU Radio.
#define SPECSENSE_API __attribute__((visibility("default")))
