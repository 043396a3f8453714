// The quorum of a fast round, and what a new leader must make of a slot.
#pragma once

#include <span>

#include "protocol/partition/entry.hpp"
#include "protocol/quorums.hpp"

namespace sherd::partition {

/// The least Qf that is a Q2, with Q1 + Qf >= n + t and Q1 + 2 Qf > 2n. Nothing for a grid, which has no fast rounds.
std::optional<size_t> fast_quorum(const Cluster& cluster);

/// Each promiser's votes, in slot order.
using Promises = std::span<const std::vector<Vote>>;

/// The vote whose entry must be proposed again, or null if the slot is free. The promisers are a Q1.
const Vote* recover_slot(Slot slot, Promises promises, const Cluster& cluster);

}  // namespace sherd::partition
