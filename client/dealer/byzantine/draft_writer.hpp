// Deals drafts to a Byzantine cluster: bare while that is allowed and works, and otherwise with commitments. Any one
// node can hold up a BareWrite, so those that wait too long are dealt again under the same numbers, and each time that
// happens it keeps to commitments for longer.
#pragma once

#include <map>

#include "client/dealer/byzantine/sequencer.hpp"

namespace sherd::dealer {

class DraftWriter {
 public:
  struct Counts {
    uint64_t bare = 0;
    uint64_t committed = 0;
    /// These are among both the others.
    uint64_t dealt_again = 0;
  };

  DraftWriter(const CouncilLines& lines, Sequencer& sequencer, Randomness& randomness, const Settings& settings)
      : lines_(lines), sequencer_(sequencer), randomness_(randomness), settings_(settings) {}
  DraftWriter(const DraftWriter&) = delete;
  DraftWriter& operator=(const DraftWriter&) = delete;
  ~DraftWriter() { forget_prf_key(); }

  size_t in_flight() const { return in_flight_; }
  void deal(Draft draft, Settle settle, Instant now);
  bool poll(Instant now);
  Instant deadline() const;
  const Counts& counts() const { return counts_; }

 private:
  bool should_be_bare(const Manuscript& manuscript, Instant now) const;
  Parcel commit_to(const Manuscript& manuscript);
  void forget_prf_key();

  const CouncilLines& lines_;
  Sequencer& sequencer_;
  Randomness& randomness_;
  const Settings& settings_;
  size_t in_flight_ = 0;
  /// Those that have no verdict, by their numbers.
  std::map<uint64_t, Manuscript> bare_;
  Instant bare_again_at_{};
  Duration pause_{};
  verifiable::PrfKey prf_key_;
  std::optional<partition::Session> prf_session_;
  Counts counts_;
};

}  // namespace sherd::dealer
