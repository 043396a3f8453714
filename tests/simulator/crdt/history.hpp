// The plaintext model of one cell: every update that a node has made to it, and what that node had seen. It says what
// any replica must hold, given the updates that the replica claims to have.
#pragma once

#include <map>
#include <set>

#include "protocol/crdt/dealer_messages.hpp"

namespace sherd::crdt::simulated {

struct Update {
  Verb verb = Verb::set;
  CellKey key;
  Bytes value;
  /// What it adds to the rights of `holder`. A transfer takes as much from them, for `receiver`.
  int64_t amount = 0;
  Holder holder;
  Holder receiver;
  size_t session = 0;
  bool acknowledged = false;

  /// Set while its node has carried it out.
  std::optional<Status> status;
  /// A node's updates of one turn are stored and sent together, so they all count as its last of that cell.
  Dot dot;
  /// What the cell had seen before that turn.
  Horizon before;
  /// By its node's clock, but no earlier than what it had seen.
  int64_t time = 0;

  bool changed_the_cell() const {
    return status == Status::done || (status == Status::unchanged && verb == Verb::add_member);
  }
};

class History {
 public:
  void add(Update& update);
  void add_hand_over(const Dot& dot) { hand_overs_.insert(dot); }
  /// Takes out those of that actor past that tick.
  void roll_back(const Dot& last);

  /// Empty if the cell is as it must be.
  std::string find_difference(Type type, const Cell& cell) const;
  /// Of a bounded counter. Empty if nobody's rights are negative.
  static std::string find_overdraft(const Cell& cell);

 private:
  using Updates = std::vector<const Update*>;

  static std::string compare_register(const Updates& updates, const Cell& cell);
  static std::string compare_members(const Updates& updates, const Cell& cell);
  std::string compare_counter(const Updates& updates, const Cell& cell) const;

  /// Each node's are in the order of each session.
  Updates updates_;
  std::set<Dot> hand_overs_;
};

/// For each holder that has any.
std::map<Holder, int64_t> rights_in(const Cell& cell);

}  // namespace sherd::crdt::simulated
