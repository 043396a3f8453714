// The names that the protocol gives to nodes, positions, leaderships and dealings.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>

#include "base/assert.hpp"
#include "base/limits.hpp"
#include "base/tagged.hpp"

namespace sherd {

/// 1 to limits::highest_node_id. Zero is nobody.
using NodeId = Tagged<struct NodeIdTag, uint16_t>;
/// A position in a log, from 1. Zero is "before the first".
using Slot = Tagged<struct SlotTag, uint64_t>;
/// Counts a cluster's configurations, from 1. Shares of two epochs never mix.
using Epoch = Tagged<struct EpochTag, uint32_t>;
using LogId = Tagged<struct LogIdTag, uint16_t>;
using ClusterId = std::array<uint8_t, 16>;
/// Drawn when a data folder is formatted. Membership is bound to it, so a wiped node cannot vote again.
using FolderId = std::array<uint8_t, 16>;

inline constexpr LogId sealed_log{1};

struct Ballot {
  uint32_t round = 0;
  NodeId node;
  /// Drawn at each process start, so that two hosts made from one identity never share a ballot.
  uint64_t incarnation = 0;

  auto operator<=>(const Ballot&) const = default;
  static auto fields(auto& self) { return std::tie(self.round, self.node, self.incarnation); }
};

/// Names one dealing (one polynomial), not one plaintext. It survives re-proposal at higher ballots.
struct EntryId {
  Slot slot;
  Ballot origin;

  auto operator<=>(const EntryId&) const = default;
  static auto fields(auto& self) { return std::tie(self.slot, self.origin); }
};

class NodeSet {
 public:
  NodeSet() = default;
  NodeSet(std::initializer_list<NodeId> nodes) {
    for (const NodeId node : nodes) add(node);
  }

  void add(NodeId node) { bits_ |= bit(node); }
  void remove(NodeId node) { bits_ &= ~bit(node); }
  bool contains(NodeId node) const { return (bits_ & bit(node)) != 0; }
  bool contains_all(NodeSet other) const { return (bits_ & other.bits_) == other.bits_; }
  bool empty() const { return bits_ == 0; }
  size_t size() const { return static_cast<size_t>(std::popcount(bits_)); }
  NodeSet operator&(NodeSet other) const { return of_bits(bits_ & other.bits_); }
  NodeSet operator|(NodeSet other) const { return of_bits(bits_ | other.bits_); }
  NodeSet operator-(NodeSet other) const { return of_bits(bits_ & ~other.bits_); }
  bool operator==(const NodeSet&) const = default;

  struct Iterator {
    uint64_t rest;
    NodeId operator*() const { return NodeId(static_cast<uint16_t>(std::countr_zero(rest))); }
    void operator++() { rest &= rest - 1; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() const { return {bits_}; }
  static Iterator end() { return {0}; }

 private:
  static uint64_t bit(NodeId node) {
    SHERD_ASSERT(node.value <= limits::highest_node_id);
    return uint64_t{1} << node.value;
  }
  static NodeSet of_bits(uint64_t bits) {
    NodeSet set;
    set.bits_ = bits;
    return set;
  }

  uint64_t bits_ = 0;
};

}  // namespace sherd
