// The arithmetic from a run's counts to what is reported, and the labels that must go with it.
#pragma once

#include "cli/line_rate/measurement.hpp"
#include "cli/line_rate/options.hpp"

namespace sherd::line_rate {

/// In bits a second, from "25G", "2.5GbE", "100Mbit/s" and the like. The unit is required.
std::optional<double> parse_link_speed(std::string_view text);

/// All that a datagram takes of a link beside its payload.
size_t wire_overhead_bytes(bool tagged);

/// One direction. The rates are of what arrived, since a port counts as sent what its full ring drops.
struct Flow {
  Traffic sent;
  Traffic arrived;
  uint64_t wire_bytes = 0;
  double packets_per_second = 0;
  double wire_bits_per_second = 0;
  /// From 0 to 1, or beyond on a virtual port.
  std::optional<double> link_share;
};

/// Per packet and per wire byte that reached the voters, whichever side spent the cycles.
struct Cost {
  uint64_t cycles = 0;
  double per_wire_byte = 0;
  double per_packet = 0;
  double per_value = 0;
};

struct Side {
  /// The product's steps, in the order of Step. Empty if they were not timed.
  std::vector<Cost> stages;
  /// Those together, and the part of that which sharing cores did not take over.
  Cost total;
  Cost dataplane_thread;
  /// Not in the total.
  Cost harness;
  Cost timing;
  uint64_t cycles_per_lap = 0;
  double cycles_per_second = 0;
  /// The parts of the run for which its thread worked for this end, and for which it was kept from its core.
  double busy = 0;
  double displaced = 0;
  /// A projection: the total, scaled to the stated link's speed.
  std::optional<double> cores_to_fill_link;
};

struct Figures {
  double seconds = 0;
  uint64_t values = 0;
  double values_per_second = 0;
  double batches_per_second = 0;
  double value_bits_per_second = 0;
  Flow to_voters;
  Flow to_leader;
  uint64_t lost_fragments = 0;
  Side leader;
  Side voters;
  /// What these figures are not.
  std::vector<std::string> labels;
  /// What may have spoilt them.
  std::vector<std::string> warnings;
};

Figures work_out(const Options& options, const Measurement& measurement);

}  // namespace sherd::line_rate
