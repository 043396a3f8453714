// Gathers every tenant's records for a backup. All the voters are asked to list theirs as of one slot, and each
// polynomial is rebuilt from the first t shares of it that come.
#pragma once

#include <map>

#include "client/dealer/combiner.hpp"
#include "client/dealer/export.hpp"
#include "client/dealer/lines.hpp"

namespace sherd::dealer {

class Exporter {
 public:
  Exporter(Lines& lines, Duration patience, std::function<void(Export)> done)
      : lines_(lines), patience_(patience), done_(std::move(done)) {}

  void take(NodeId from, const partition::Answer& answer);
  void take(NodeId from, const partition::Listing& listing, Instant now);
  bool poll(Instant now);
  Instant deadline() const;
  bool finished() const { return !done_; }

 private:
  template <typename Piece>
  struct Gathered {
    partition::Source source;
    /// It is whole once there are t.
    std::vector<uint8_t> xs;
    std::vector<Piece> shares;
  };
  struct Partial {
    Exported record;
    Gathered<Bytes> body;
    std::vector<Gathered<Element>> terms;
  };
  struct Attempt {
    uint64_t ticket = 0;
    Epoch epoch;
    std::optional<Ballot> ballot;
    NodeSet answered;
    NodeSet listing;
    NodeSet listed;
    std::map<partition::Key, Partial> records;
    /// The bodies and terms that are not yet whole.
    size_t lacking = 0;
  };

  bool is_live(uint64_t ticket) const;
  void merge(uint8_t x, const partition::Listed& listed);
  template <typename Piece>
  bool completes(Gathered<Piece>& gathered, uint8_t x, Piece share);
  void finish(std::string failure);

  Lines& lines_;
  Duration patience_;
  std::function<void(Export)> done_;
  Combiner combiner_;
  Attempt attempt_;
  unsigned broken_attempts_ = 0;
  Instant ask_at_{};
  std::optional<Instant> gives_up_at_;
};

}  // namespace sherd::dealer
