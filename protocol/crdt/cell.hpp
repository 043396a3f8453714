// The unit of replication, and how two of them merge. A register or a counter is one cell, and a set is up to 64.
//
// Merging is commutative, associative and idempotent, and looks at no ciphertext. A cell keeps nothing of what was
// removed or overwritten, so all that it has beside its contents is a few words for each actor that has changed it.
#pragma once

#include <optional>

#include "protocol/crdt/dots.hpp"
#include "protocol/partition/docket.hpp"

namespace sherd::crdt {

using partition::Tag;
using partition::TenantId;

enum class Type : uint8_t { last_writer = 1, multi_value = 2, set = 3, counter = 4, bounded = 5 };

/// A member's first byte chooses its cell, so that no change costs a pass over the whole set.
inline constexpr uint8_t cells_of_a_set = 64;
/// That of the register which holds a tenant's Paillier modulus, in the clear.
inline constexpr Tag tag_of_modulus{};

struct CellKey {
  TenantId tenant;
  Tag tag{};
  Type type = Type::last_writer;
  uint8_t part = 0;

  auto operator<=>(const CellKey&) const = default;
  static auto fields(auto& self) { return std::tie(self.tenant, self.tag, self.type, self.part); }
};

/// Of two, the one with the later time wins, and then the one with the higher dot.
struct Stamped {
  uint64_t time = 0;
  Dot dot;
  Bytes value;

  bool operator==(const Stamped&) const = default;
  static auto fields(auto& self) { return std::tie(self.time, self.dot, self.value); }
};

/// It stays until an update that has seen it removes it.
struct Member {
  Dot dot;
  Bytes value;

  bool operator==(const Member&) const = default;
  static auto fields(auto& self) { return std::tie(self.dot, self.value); }
};

/// Whose rights they are: the start of a data folder's id. Zero in a counter that has no bound.
using Holder = Tagged<struct HolderTag, uint64_t>;
Holder holder_of(const FolderId& folder);

struct Credit {
  Holder holder;
  /// A Paillier ciphertext, of either sign.
  Bytes amount;

  bool operator==(const Credit&) const = default;
  static auto fields(auto& self) { return std::tie(self.holder, self.amount); }
};

/// The sum of all that one actor has added to each holder's rights. Only that actor changes it, so the later one wins.
struct Row {
  Dot dot;
  /// The tick of its last update that took rights away.
  uint64_t spent_at = 0;
  std::vector<Credit> credits;

  bool operator==(const Row&) const = default;
  static auto fields(auto& self) { return std::tie(self.dot, self.spent_at, self.credits); }
};

struct Cell {
  /// The updates of this cell that it reflects, and the latest of those that removed a member.
  Horizon seen;
  Horizon removals;
  /// A last-writer-wins register's value, or a counter's bound.
  std::optional<Stamped> stamped;
  /// Of a set, or the values of a multi-value register. In the order of their dots.
  std::vector<Member> members;
  /// In the order of their actors.
  std::vector<Row> rows;

  /// What it counts for against the memory limit.
  size_t weight() const;
  bool operator==(const Cell&) const = default;
  static auto fields(auto& self) { return std::tie(self.seen, self.removals, self.stamped, self.members, self.rows); }
};

/// What a cell has that is news to a node which has all the updates within some horizon.
struct Delta {
  /// With only the contents that are beyond the horizon.
  Cell news;
  /// The dots of all its members, in order. Only if there was a removal beyond the horizon.
  std::optional<std::vector<Dot>> kept;

  /// It takes any at all.
  bool well_formed() const;
  static auto fields(auto& self) { return std::tie(self.news, self.kept); }
};

/// One step from a cell's state to its next.
struct Edit {
  Cell added;
  /// In order.
  std::vector<Dot> removed;
  static auto fields(auto& self) { return std::tie(self.added, self.removed); }
};

/// With an empty horizon, it is as good as the whole cell.
Delta delta_of(const Cell& cell, const Horizon& known);
/// What merging a well-formed delta would change. Nothing if it is no news.
std::optional<Edit> edit_for(const Cell& cell, Delta delta);
void apply(Cell& cell, Edit edit);

}  // namespace sherd::crdt
