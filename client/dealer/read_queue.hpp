// Sends the partitioned keyspace's Reads, and asks until each has its answer.
#pragma once

#include <map>

#include "client/dealer/lines.hpp"
#include "client/dealer/tally.hpp"

namespace sherd::dealer {

class ReadQueue {
 public:
  ReadQueue(Lines& lines, Inquiries& inquiries) : lines_(lines), inquiries_(inquiries) {}

  void take(NodeId from, partition::Answer answer, Instant now);
  bool poll(Instant now);
  Instant deadline() const;

 private:
  struct Attempt {
    uint64_t ticket = 0;
    Instant asked_at;
    /// Empty for all.
    NodeSet holders;
    std::map<Ballot, Tally> tallies;
  };
  struct Batch {
    Questionnaire questionnaire;
    partition::Read read;
    /// The latest few, all in one epoch.
    std::vector<Attempt> attempts;
    Epoch epoch;
    Lines::Leader asked;
    Duration patience{};
    Instant ask_at{};
  };

  void add_batch(Questionnaire questionnaire);
  void ask(Batch& batch, Instant now);
  NodeSet quickest_holders() const;
  void rank(const Attempt& attempt, const Tally& tally, Instant now);

  Lines& lines_;
  Inquiries& inquiries_;
  Combiner combiner_;
  std::list<Batch> batches_;
  /// Voters that have lately answered soon and in full, the best first.
  std::vector<NodeId> ranking_;
  Duration round_trip_{};
};

}  // namespace sherd::dealer
