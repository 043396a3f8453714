// Where a node of a Byzantine cluster serves dealers. A connection's certificate fixes its client.
#pragma once

#include "controlplane/dealer_lines.hpp"
#include "protocol/byzantine/replica.hpp"

namespace sherd::byzantine {

class Desk {
 public:
  explicit Desk(Surroundings& around) : around_(around) {}

  void take(Line line, const partition::CouncilGreeting& greeting);
  /// While there is no room, nothing is read.
  bool receive(Replica& replica, bool has_room);
  bool flush(const Replica& replica);
  Instant deadline() const { return dealers_.deadline(); }

  bool attends(const SessionKey& session) const;
  void conclude(const SessionKey& session, const Outcome& outcome);
  size_t size() const { return dealers_.all().size(); }

 private:
  struct Dealer : DealerLine {
    SessionKey key;
    bool bulletin_due = true;
    /// Nothing more is read from it until this is over.
    std::optional<Inspection> inspection;
  };

  void handle(Dealer& dealer, FromDealer message, Replica& replica);
  void inspect(Dealer& dealer, Replica& replica);

  Surroundings& around_;
  DealerLines<Dealer> dealers_;
  /// What is left for this turn.
  size_t verifications_ = 0;
};

}  // namespace sherd::byzantine
