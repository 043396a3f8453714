// One epoch's configuration: who the members are, how secrets are dealt, and which sets of voters are quorums.
// Every member holds the same one. Addresses are not part of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocol/identifiers.hpp"
#include "sharing/scheme.hpp"

namespace sherd {

struct Member {
  NodeId id;
  std::string name;
  bool trusted = false;
  /// The voter's coordinate in every dealing. Zero for a trusted node that does not vote.
  uint8_t x = 0;
  /// A trusted node that holds no keyspace: it votes and forwards, and never leads.
  bool store_only = false;
  std::string provider;
  FolderId folder{};

  bool votes() const { return x != 0; }
  bool may_lead() const { return trusted && !store_only; }
  bool operator==(const Member&) const = default;
  static auto fields(auto& self) {
    return std::tie(self.id, self.name, self.trusted, self.x, self.store_only, self.provider, self.folder);
  }
};

/// The place of a node made by `sherd recover`: trusted, leading without a vote. Every cluster has it, though it is not
/// among the members, and find() and member() know it. Nodes in this seat differ by the names in their certificates.
inline constexpr NodeId recovery_seat{limits::highest_node_id};
inline constexpr std::string_view recovery_seat_name = "recovered";

enum class QuorumKind : uint8_t {
  /// Q1 = ceil((n + t) / 2) and Q2 = floor((n + t) / 2).
  majority = 1,
  /// Any sizes with Q1 + Q2 >= n + t.
  flexible = 2,
  /// The voters fill a grid row by row, in member order. Q2 is any full row, and Q1 any t full columns.
  grid = 3,
  /// Any 2f + 1 of 3f + 1 voters, none of them trusted, where f is the threshold less one. Such a cluster runs
  /// protocol/byzantine/ and nothing else.
  byzantine = 4,
};

struct QuorumRule {
  QuorumKind kind = QuorumKind::majority;
  /// For flexible quorums; otherwise zero.
  uint8_t q1 = 0;
  uint8_t q2 = 0;
  /// For a grid; otherwise zero.
  uint8_t columns = 0;

  bool operator==(const QuorumRule&) const = default;
  static auto fields(auto& self) { return std::tie(self.kind, self.q1, self.q2, self.columns); }
};

struct Cluster {
  ClusterId id{};
  Epoch epoch{1};
  uint8_t threshold = 2;
  SchemePolicy scheme = SchemePolicy::shamir;
  QuorumRule quorums;
  std::vector<Member> members;

  const Member* find(NodeId node) const;
  const Member* find(std::string_view name) const;
  /// Asserts that it is a member.
  const Member& member(NodeId node) const;
  bool is_byzantine() const { return quorums.kind == QuorumKind::byzantine; }
  NodeSet everyone() const;
  NodeSet voters() const;
  NodeSet trusted() const;

  bool operator==(const Cluster&) const = default;
  static auto fields(auto& self) {
    return std::tie(self.id, self.epoch, self.threshold, self.scheme, self.quorums, self.members);
  }
};

}  // namespace sherd
