// Everything that the command line decides.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cli/line_rate/workload.hpp"
#include "link/port_settings.hpp"

namespace sherd::line_rate {

/// Which of them this process plays.
enum class Ends { both, leader, voters };

struct Options {
  Ends ends = Ends::both;
  Workload workload;
  /// Of an end that is elsewhere, only the address matters. Two memif ends in one process need no device.
  PortSettings leader_port;
  PortSettings voters_port;
  /// An end without one runs on the main thread, which naps when it is idle.
  std::optional<unsigned> leader_core;
  std::optional<unsigned> voters_core;
  std::vector<unsigned> sharing_cores;
  Duration patience = 30s;
  std::optional<double> link_bits_per_second;
  bool json = false;

  bool folded() const { return ends == Ends::both && leader_core == voters_core; }
  bool virtual_port() const { return leader_port.driver != PortDriver::pci; }
};

}  // namespace sherd::line_rate
