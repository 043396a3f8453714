// The two ways in which the nodes can lack room for a transaction.
#pragma once

#include <optional>

#include "client/dealer/errors.hpp"
#include "protocol/partition/docket.hpp"

namespace sherd::dealer {

/// No node gives this. A backend does, for a transaction with shares that it has kept back, or has withdrawn.
inline constexpr partition::Result disks_are_full{0xff};

/// The error reply, if the result is one of the two.
inline std::optional<std::string_view> lack_of_room(partition::Result result) {
  if (result == partition::Result::out_of_memory) return errors::out_of_memory;
  if (result == disks_are_full) return "NOQUORUM the disks of too many nodes are full. Reads and deletions still work";
  return std::nullopt;
}

}  // namespace sherd::dealer
