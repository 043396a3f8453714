// A trusted node's view of the log in plaintext. It applies chosen slots in order, drops void entries by the prev
// rule, joins the pieces of large changes, and hands each effective change to the sidecar.
#pragma once

#include <map>
#include <vector>

#include "protocol/effects.hpp"

namespace sherd {

class Learner {
 public:
  explicit Learner(Effects& effects) : effects_(effects) {}

  /// Held until a watermark covers it. Past a memory bound the oldest are dropped, and must be learned from shares.
  void on_proposal(const Ballot& ballot, EntryHeader header, Plaintext secret);
  void on_commit(const Watermark& watermark);
  /// Ignored unless it is for the next slot.
  void on_chosen(const EntryHeader& header, Plaintext secret);

  Slot applied() const { return applied_.last(); }
  const EntryId& tip() const { return tip_; }
  const ChosenIds& ids() const { return applied_; }
  /// Whether a leader has seen slots chosen that are not applied here.
  bool behind() const { return applied() < watermark_.through; }

 private:
  struct Proposed {
    Ballot ballot;
    EntryHeader header;
    Plaintext secret;
  };

  void apply(const EntryHeader& header, Plaintext secret);
  void apply_covered();
  Proposed take_oldest();

  Effects& effects_;
  ChosenIds applied_;
  EntryId tip_;
  std::vector<Plaintext> staged_;
  Watermark watermark_;
  std::map<Slot, Proposed> proposed_;
  size_t proposed_bytes_ = 0;
};

}  // namespace sherd
