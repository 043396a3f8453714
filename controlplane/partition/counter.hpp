// Where a node serves dealers. A connection's certificate fixes its tenant, and all that it sends or is sent is
// scoped by that.
#pragma once

#include "controlplane/dealer_lines.hpp"
#include "protocol/partition/replica.hpp"

namespace sherd::partition {

class Counter {
 public:
  /// Both are null while this node is not a voter.
  struct Serving {
    Replica* replica = nullptr;
    Holder* holder = nullptr;
    /// While false, nothing is read.
    bool has_room = true;
  };

  void take(Line line, const DealerGreeting& greeting);
  bool receive(const Serving& serving, Instant now);
  /// `charter` is that of the bulletin's epoch.
  bool flush(const Bulletin& bulletin, const Charter* charter, const Serving& serving);
  Instant deadline() const { return dealers_.deadline(); }

  void conclude(const SessionKey& session, const Outcome& outcome);
  void answer(const Peek& peek, const Answer& answer, Holder& holder);
  size_t size() const { return dealers_.all().size(); }

 private:
  struct Dealer : DealerLine {
    bool administers = false;
    Session session;

    bool bulletin_due = true;
    Epoch told_epoch;
    Ballot told_leading;
    std::shared_ptr<Catalog::Cursor> listing;
    uint64_t listing_ticket = 0;
  };

  static bool handle(Dealer& dealer, FromDealer message, Replica* replica, Instant now);
  static void list(Dealer& dealer, Holder* holder);

  DealerLines<Dealer> dealers_;
};

}  // namespace sherd::partition
