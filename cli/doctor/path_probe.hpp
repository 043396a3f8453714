// Finds the largest packet that reaches a host unfragmented. It sends pings if it may and they are answered, and
// otherwise UDP datagrams, which a closed port answers with an ICMP error.
#pragma once

#include <optional>

#include "base/address.hpp"
#include "base/clock.hpp"

namespace sherd::cli::doctor {

struct PathMeasurement {
  enum class Outcome {
    carries,
    /// This host or a router said that the packet is too large.
    refuses,
    /// Small packets arrive, and large ones vanish without a word.
    swallows,
    /// Not even a small packet was answered.
    silent,
  };
  Outcome outcome = Outcome::silent;
  /// If it refuses or swallows: the largest size that it takes, where that could be found.
  std::optional<size_t> limit;
};

/// `mtu` is the size of a whole IP packet. A probe counts as lost after three tries within `timeout`.
PathMeasurement measure_path(const Address& to, size_t mtu, Duration timeout);

}  // namespace sherd::cli::doctor
