// Where a replica of the CRDTs serves dealers. A connection's certificate fixes its tenant. An answer leaves only when
// every update that this node made before it is durable.
#pragma once

#include "controlplane/dealer_lines.hpp"
#include "protocol/crdt/clerk.hpp"

namespace sherd::crdt {

class Booth {
 public:
  Booth(Store& store, const Journal& journal) : store_(store), journal_(journal) {}

  void take(Line line, const partition::ReplicaGreeting& greeting);
  /// The journal must not be cut into groups meanwhile, or an update could be stored without its session's progress.
  bool serve(const Circumstances& circumstances, Instant now);
  bool flush();
  void dismiss_all(const std::string& reason);
  Instant deadline() const { return dealers_.deadline(); }
  size_t size() const { return dealers_.all().size(); }

 private:
  struct Held {
    uint64_t mark = 0;
    Bytes message;
  };
  struct Dealer : DealerLine {
    std::optional<Clerk> clerk;
    /// Nothing more is read from it until these are all carried out.
    Calls calls;
    size_t next_call = 0;
    size_t call_bytes = 0;
    std::deque<Held> held;
  };

  bool has_room(const Dealer& dealer) const;
  void begin(Dealer& dealer, Calls calls);
  bool carry_out(Dealer& dealer, const Circumstances& circumstances);
  void hold(Dealer& dealer, const ToDealer& message) const;

  Store& store_;
  const Journal& journal_;
  DealerLines<Dealer> dealers_;
  /// What is left for this turn.
  size_t effort_ = 0;
};

}  // namespace sherd::crdt
