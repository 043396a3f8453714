// Joins the inquiries of many jobs into few Reads, and asks until each has its answer. An inquiry is answered as of
// one moment, which is later than its submission: it never joins a Read that has been sent.
#pragma once

#include <deque>
#include <map>

#include "client/dealer/lines.hpp"
#include "client/dealer/tally.hpp"

namespace sherd::dealer {

struct Readout {
  /// The values would pass limits::dealing_bytes, so there are none.
  bool too_large = false;
  std::span<const Finding> findings;
  std::span<const std::optional<Element>> totals;
};

/// To destroy one is to take it back.
struct Inquiry {
  std::vector<partition::Lookup> lookups;
  std::vector<partition::Sum> sums;
  std::function<void(const Readout&)> done;
};

class ReadQueue {
 public:
  explicit ReadQueue(Lines& lines) : lines_(lines) {}

  /// It names at most limits::dealing_keys tags.
  [[nodiscard]] std::shared_ptr<Inquiry> submit(Inquiry inquiry);

  void take(NodeId from, partition::Answer answer, Instant now);
  bool poll(Instant now);
  Instant deadline() const;

 private:
  struct Part {
    std::weak_ptr<Inquiry> inquiry;
    size_t lookups = 0;
    size_t sums = 0;
    size_t tags = 0;
  };
  struct Attempt {
    uint64_t ticket = 0;
    Instant asked_at;
    /// Empty for all.
    NodeSet holders;
    std::map<Ballot, Tally> tallies;
  };
  struct Batch {
    std::vector<Part> parts;
    partition::Read read;
    /// The latest few, all in one epoch.
    std::vector<Attempt> attempts;
    Epoch epoch;
    Lines::Leader asked;
    Duration patience{};
    Instant ask_at{};
  };

  void add_batch(std::span<const Part> parts);
  void ask(Batch& batch, Instant now);
  NodeSet quickest_holders() const;
  void rank(const Attempt& attempt, const Tally& tally, Instant now);
  void split(const Batch& batch);
  static void deliver(const Batch& batch, const Figures& figures);

  Lines& lines_;
  Combiner combiner_;
  std::deque<Part> waiting_;
  std::list<Batch> batches_;
  /// Voters that have lately answered soon and in full, the best first.
  std::vector<NodeId> ranking_;
  Duration round_trip_{};
};

}  // namespace sherd::dealer
