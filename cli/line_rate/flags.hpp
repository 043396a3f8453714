// The flags as they were given, and the rules between them. Each has been checked on its own by then.
#pragma once

#include <string>

#include "cli/line_rate/options.hpp"

namespace sherd::line_rate {

struct Flags {
  std::optional<uint8_t> nodes;
  std::optional<uint8_t> threshold;
  std::optional<SchemePolicy> scheme;
  std::optional<size_t> value_size;
  std::optional<size_t> batch;
  std::optional<size_t> in_flight;
  std::optional<Duration> ramp;
  std::optional<Duration> duration;
  std::optional<uint64_t> batches;

  Ends ends = Ends::both;
  PortDriver driver = PortDriver::ring;
  std::string device;
  std::string far_device;
  std::optional<Address> leader_address;
  std::optional<Address> voters_address;
  std::optional<unsigned> prefix_length;
  std::optional<Address> gateway;
  std::optional<size_t> mtu;
  std::optional<uint16_t> vlan;
  std::optional<uint16_t> queues;
  bool no_offloads = false;
  std::vector<std::string> eal_arguments;

  std::optional<unsigned> leader_core;
  std::optional<unsigned> voters_core;
  std::vector<unsigned> sharing_cores;
  std::optional<Duration> patience;

  std::optional<double> link_speed;
  bool no_stages = false;
  bool json = false;
};

/// Fills in the defaults. Throws Error for flags that do not go together.
Options options_from(const Flags& flags);

}  // namespace sherd::line_rate
