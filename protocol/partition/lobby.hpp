// What a leader knows of the deposits that are not yet spent: who holds each, and which dealings may be proposed.
//
// The rule of this log: nothing with shares is proposed in a classic round until a Q2 holds them durably. So a vote
// needs no share, and whatever a later leader finds voted for can be read and repaired.
#pragma once

#include "protocol/partition/surroundings.hpp"

namespace sherd::partition {

class Lobby {
 public:
  explicit Lobby(const Surroundings& around) : around_(around) {}

  void on_held(NodeId holder, const Held& held, Instant now);
  /// A dealing that has reached the leader itself. No other is proposed.
  void offer(const Entry& entry, const Origin& origin, Instant now);
  NodeSet holders(const Held& deposit) const;

  /// Up to `most`, oldest first but each session's in order, for the slots from `first` on. One that turns out void is
  /// given again.
  std::vector<Entry> take_ready(Slot first, size_t most);
  void forget_spent();

  bool empty() const { return waiting_.empty(); }
  /// Whether the dealings of two sessions are under way at once.
  bool is_contended(Instant since) const;
  /// When the oldest dealing came.
  Instant oldest() const;
  /// A horizon that spends what unregistered sessions left before that time.
  Slot horizon_for_strays(Instant before) const;

 private:
  struct Waiting {
    Instant since;
    /// With no encoding if it is only known from its holders.
    Entry entry;
    NodeSet holders;
    Slot proposed;
    bool evaluates = false;
  };

  const Surroundings& around_;
  std::map<std::pair<Origin, Id>, Waiting> waiting_;
};

}  // namespace sherd::partition
