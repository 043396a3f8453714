// Deals drafts to a Byzantine cluster: bare while that is allowed and works, and otherwise with commitments. Any one
// node can hold up a BareWrite, so those that wait too long are dealt again under the same numbers, and each time that
// happens it keeps to commitments for longer.
//
// Full disks take no shares, and a write that waits for them holds up all later requests. So only the remainder of a
// draft is dealt then, also in place of one that is under way.
#pragma once

#include <map>

#include "client/dealer/byzantine/remainder.hpp"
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

  size_t in_flight() const { return open_.size(); }
  /// If nothing of it can be dealt, it is settled at once.
  void deal(Draft draft, Settle settle, Instant now);
  bool poll(Instant now);
  Instant deadline() const;
  const Counts& counts() const { return counts_; }

 private:
  struct Open {
    Remainder remainder;
    size_t transactions = 0;
    Instant dealt_at;
    /// As it was last dealt.
    bool has_shares = false;
  };

  bool withdraw_shares(Instant now);
  bool commit_to_bare_writes(Instant now);
  bool should_be_bare(const Manuscript& manuscript, Instant now) const;
  Parcel commit_to(const Manuscript& manuscript);
  void forget_prf_key();

  const CouncilLines& lines_;
  Sequencer& sequencer_;
  Randomness& randomness_;
  const Settings& settings_;
  /// Those that have no verdict, by their numbers, and the BareWrites among them.
  std::map<uint64_t, Open> open_;
  std::map<uint64_t, Manuscript> bare_;
  Instant bare_again_at_{};
  Duration pause_{};
  verifiable::PrfKey prf_key_;
  std::optional<partition::Session> prf_session_;
  Counts counts_;
};

}  // namespace sherd::dealer
