// What passes between a dealer and the one node that is its replica, each in one Partitioned frame, after the dealer's
// ReplicaGreeting. The node answers each call, in order, once all the updates before the answer are on its disk.
#pragma once

#include <string>
#include <variant>

#include "protocol/crdt/cell.hpp"

namespace sherd::crdt {

inline constexpr size_t calls_frame_bytes = 2 * limits::partitioned_value_bytes;
/// Sets that grew apart may be larger together than any one node would let them get.
inline constexpr size_t answers_frame_bytes = limits::reply_bytes + 4 * MiB;
/// One session's updates whose answers the dealer has not acknowledged.
inline constexpr uint64_t open_updates = 8192;

/// Those up to `transfer` are updates.
enum class Verb : uint8_t {
  /// `value`.
  set,
  multi_set,
  /// `value` is the member, which must be the same bytes each time. The status says whether it changed the membership.
  add_member,
  remove_member,
  /// `value` is a Paillier ciphertext.
  increment,
  /// `value` is the bound, which the node only keeps. `unchanged` if the counter exists, and then it has the bound too.
  create_bound,
  /// `value` is added to this node's rights. The dealer sees to it that it is not negative.
  gain,
  /// The same, with a negative amount that the rights cover, and only if `guard` is still what `rights` gave.
  spend,
  /// As `spend`, and `credit` is added to the rights of `node`.
  transfer,

  /// Each gives its ciphertexts in `values`: none for an object that is not there.
  get,
  multi_get,
  members,
  /// `done` if it is a member, and otherwise `unchanged`.
  has_member,
  /// Of either kind of counter: the sum of all its updates, if there were any. A bounded one has `bound` too.
  count,
  /// Those of `node`, or of this one if that is empty. It gives `guard` too.
  rights,
};

inline bool is_update(Verb verb) { return verb <= Verb::transfer; }

struct Call {
  Verb verb = Verb::get;
  /// Never tag_of_modulus.
  Tag tag{};
  Bytes value;
  Bytes credit;
  std::string node;
  Dot guard;
  static auto fields(auto& self) {
    return std::tie(self.verb, self.tag, self.value, self.credit, self.node, self.guard);
  }
};

/// With no calls it is a ping, which is due at least twice a second. Until they are answered, calls are sent again on
/// each new connection to the same node. They never go to another.
struct Calls {
  /// A session numbers its updates from 1. This is the number that the first update in the list has.
  uint64_t first = 0;
  /// The dealer has the answers up to here.
  uint64_t acknowledged = 0;
  /// The tenant's Paillier modulus, if there is a call on a counter.
  Bytes modulus;
  std::vector<Call> calls;
  static auto fields(auto& self) { return std::tie(self.first, self.acknowledged, self.modulus, self.calls); }
};

/// With any but the first, nothing was changed.
enum class Status : uint8_t {
  done,
  /// Or for add_member, that it was a member already.
  unchanged,
  wrong_type,
  /// A bounded counter that this node has not heard of.
  not_created,
  /// The guard is outdated.
  conflict,
  /// `node` is not a member, or for a transfer is this one.
  no_such_node,
  out_of_memory,
  disk_full,
  /// A value, a set or a reply would pass its limit.
  too_large,
  /// The tenant's counters are under another modulus, or a ciphertext does not go with it.
  bad_ciphertext,
  /// The node's journal was damaged, so it spends no rights until it has heard from every member.
  unsure_of_rights,
};

struct Answer {
  Status status = Status::done;
  std::vector<Bytes> values;
  Bytes bound;
  Dot guard;
  static auto fields(auto& self) { return std::tie(self.status, self.values, self.bound, self.guard); }
};

/// For the next calls, whichever Calls they were in. A ping gets one with none. An update that was carried out on an
/// earlier connection gets the same status again, and nothing else. A read is always carried out afresh, so one that is
/// sent again may see the updates that followed it.
struct Answers {
  std::vector<Answer> answers;
  static auto fields(auto& self) { return std::tie(self.answers); }
};

/// The first message, once the session is on the node's disk. No call is sent before it.
struct Welcome {
  /// False if the greeting resumes a session that the node no longer has. It is then not known which of its unanswered
  /// updates took effect, and the dealer must dial again with a new token.
  bool intact = true;
  static auto fields(auto& self) { return std::tie(self.intact); }
};

using ToDealer = std::variant<Welcome, Answers>;

}  // namespace sherd::crdt
