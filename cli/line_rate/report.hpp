// A run's figures, for people and for programs. Both forms carry the labels.
#pragma once

#include "cli/line_rate/figures.hpp"

namespace sherd::line_rate {

std::string report_as_table(const Options& options, const Measurement& measurement);
std::string report_as_json(const Options& options, const Measurement& measurement);

}  // namespace sherd::line_rate
