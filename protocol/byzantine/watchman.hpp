// Decides when a node suspects its primary: when that is gone, or leaves undone what every correct node can check is
// due.
//
// A liar may have shown the evidence for a request to this node alone. So before the primary is blamed, the evidence
// goes to all, and then either the primary orders the request or every correct node has cause to suspect it.
#pragma once

#include "protocol/byzantine/pool.hpp"
#include "protocol/byzantine/tidier.hpp"
#include "protocol/byzantine/views.hpp"

namespace sherd::byzantine {

class Watchman {
 public:
  Watchman(Surroundings& around, const Ledger& ledger, const Pool& pool, const Tidier& tidier,
           const Agreement& agreement, Views& views)
      : around_(around), ledger_(ledger), pool_(pool), tidier_(tidier), agreement_(agreement), views_(views) {}
  void start();

  void hear(NodeId peer) { heard_at_[peer.value] = around_.now; }
  void on_unlinked(NodeId peer) { unlinked_at_[peer.value] = around_.now; }
  /// Every heartbeat.
  void look();
  bool awaits_anything() const { return !requests_.empty() || !owed_.empty(); }

 private:
  struct Wait {
    Instant since;
    Instant shown_at;
  };
  struct Judgement {
    bool overdue = false;
    /// It is time to send the evidence round, or to do so again.
    bool shows = false;
  };

  bool primary_is_gone() const;
  Judgement judge(Wait& wait) const;
  bool requests_are_overdue();
  bool tidying_is_overdue();
  bool slot_is_overdue();
  Instant start_of(Instant since) const { return std::max({since, views_.since(), excused_at_}); }

  Surroundings& around_;
  const Ledger& ledger_;
  const Pool& pool_;
  const Tidier& tidier_;
  const Agreement& agreement_;
  Views& views_;
  std::array<Instant, limits::voters + 1> heard_at_{};
  std::array<Instant, limits::voters + 1> unlinked_at_{};
  Instant looked_at_;
  /// Until then this node was itself too slow to judge.
  Instant excused_at_;

  std::map<std::pair<SessionKey, uint64_t>, Wait> requests_;
  std::vector<Survey> owed_;
  Wait owed_wait_;
  Slot undecided_;
  Instant undecided_since_;
};

}  // namespace sherd::byzantine
