// One CRDT command, from when it is begun until its reply is known.
#pragma once

#include "client/dealer/order.hpp"
#include "protocol/crdt/dealer_messages.hpp"

namespace sherd::dealer {

struct Talk;

struct Task {
  /// Both are null once nobody waits for it: it is finished, or has been taken back.
  Talk* talk = nullptr;
  const Order* order = nullptr;
  /// The same for the tasks of one conversation that are under way together.
  uint64_t talk_number = 0;
  crdt::Verb verb = crdt::Verb::get;
  crdt::Tag tag{};
  /// Its calls that have no answer yet, and the members that its others added or removed.
  size_t awaited = 0;
  int64_t changed = 0;
  /// An update of it has been handed to the line, and may have taken effect.
  bool in_doubt = false;
  /// What it sends once it has seen enough rights.
  std::unique_ptr<crdt::Call> spending;
  /// How often it has had to start again.
  unsigned losses = 0;
  /// In RESP.
  Buffer reply;

  bool is_open() const { return talk != nullptr; }
};

inline bool spends(crdt::Verb verb) { return verb == crdt::Verb::spend || verb == crdt::Verb::transfer; }
inline bool encrypts_amount(crdt::Verb verb) {
  return verb == crdt::Verb::increment || verb == crdt::Verb::gain || spends(verb);
}
inline bool reads_sum(crdt::Verb verb) { return verb == crdt::Verb::count || verb == crdt::Verb::rights; }
inline bool needs_paillier(crdt::Verb verb) { return encrypts_amount(verb) || reads_sum(verb); }

}  // namespace sherd::dealer
