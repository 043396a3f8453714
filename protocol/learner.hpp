// A trusted node's view of the log in plaintext. It applies chosen slots in order, drops void entries by the prev
// rule, joins the pieces of large changes, and hands each effective change to the sidecar.
#pragma once

#include <map>
#include <vector>

#include "protocol/effects.hpp"
#include "protocol/phase.hpp"

namespace sherd {

class Learner {
 public:
  explicit Learner(Effects& effects) : effects_(effects) {}

  /// Held until a watermark covers it. Past a memory bound the oldest are dropped, and must be learned from shares.
  void on_proposal(const Ballot& ballot, EntryHeader header, Plaintext secret);
  void on_commit(const Watermark& watermark);
  /// Ignored unless it is for the next slot.
  void on_chosen(const EntryHeader& header, Plaintext secret);

  /// Discards all that was applied, and goes on from a committed snapshot's base. Ignored unless that is ahead.
  void start_over(const Milestone& floor);

  /// For a new learner whose sidecar already has the state that a seed gives.
  void skip_seed(const Milestone& base, const Milestone& tip);

  const Phase& phase() const { return phase_; }
  Slot applied() const { return reached_.slot; }
  const Milestone& reached() const { return reached_; }
  /// The base of the latest committed snapshot that it knows of, and the ids of the slots since.
  const Milestone& floor() const { return floor_; }
  const ChosenIds& ids() const { return ids_; }
  /// False from starting over until that snapshot's manifest: the changes so far add up to only part of a state.
  bool whole() const { return whole_; }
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
  Milestone floor_;
  Milestone reached_;
  ChosenIds ids_;
  Phase phase_;
  bool whole_ = true;
  std::vector<Plaintext> staged_;
  Watermark watermark_;
  std::map<Slot, Proposed> proposed_;
  size_t proposed_bytes_ = 0;
};

}  // namespace sherd
