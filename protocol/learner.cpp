#include "protocol/learner.hpp"

#include <algorithm>

namespace sherd {
namespace {

constexpr size_t most_proposed_bytes = 64 * MiB;

}  // namespace

void Learner::on_proposal(const Ballot& ballot, EntryHeader header, Plaintext secret) {
  if (header.slot() <= applied()) return;
  Proposed& held = proposed_[header.slot()];
  proposed_bytes_ += secret.bytes.size() - held.secret.bytes.size();
  held = {ballot, std::move(header), std::move(secret)};
  apply_covered();
  while (proposed_bytes_ > most_proposed_bytes || proposed_.size() > limits::open_slots) take_oldest();
}

void Learner::on_commit(const Watermark& watermark) {
  watermark_ = std::max(watermark_, watermark);
  apply_covered();
}

void Learner::on_chosen(const EntryHeader& header, Plaintext secret) {
  if (header.slot() != applied() + 1) return;
  apply(header, std::move(secret));
  apply_covered();
}

void Learner::start_over(const Milestone& floor) {
  if (floor.slot <= applied()) return;
  floor_ = reached_ = floor;
  ids_ = ChosenIds(floor.slot);
  phase_ = {};
  whole_ = false;
  staged_.clear();
  effects_.events.emplace_back(StartOver{});
  apply_covered();
}

void Learner::skip_seed(const Milestone& base, const Milestone& tip) {
  SHERD_ASSERT(applied() == Slot{});
  floor_ = base;
  reached_ = tip;
  ids_ = ChosenIds(base.slot);
  for (Slot slot = base.slot + 1; slot <= tip.slot; ++slot) ids_.add({slot, tip.tip.origin});
}

void Learner::apply_covered() {
  while (!proposed_.empty()) {
    const auto& [slot, oldest] = *proposed_.begin();
    if (slot <= applied()) {
      take_oldest();
    } else if (slot == applied() + 1 && watermark_.covers(oldest.ballot, slot)) {
      Proposed next = take_oldest();
      apply(next.header, std::move(next.secret));
    } else {
      break;
    }
  }
}

Learner::Proposed Learner::take_oldest() {
  Proposed oldest = std::move(proposed_.extract(proposed_.begin()).mapped());
  proposed_bytes_ -= oldest.secret.bytes.size();
  return oldest;
}

void Learner::apply(const EntryHeader& header, Plaintext secret) {
  ids_.add(header.id);
  if (!advance(reached_, header)) return;
  phase_.pass(header);
  if (const std::optional<Manifest> manifest = manifest_of(header)) {
    // Snapshots never overlap, so none that ends here began before the one that we started from.
    SHERD_ASSERT(manifest->base.slot >= floor_.slot);
    floor_ = manifest->base;
    ids_.forget_through(floor_.slot);
    whole_ = true;
    effects_.events.emplace_back(Compacted{});
  }

  // Each piece names the one before as its prev. So anything else that takes effect means that the rest never will.
  const bool continues = header.kind == EntryKind::middle_piece || header.kind == EntryKind::last_piece;
  SHERD_ASSERT(!continues || !staged_.empty());
  if (!continues) staged_.clear();
  if (header.secret_bytes != 0) staged_.push_back(std::move(secret));
  if (header.kind == EntryKind::change || header.kind == EntryKind::last_piece) {
    effects_.events.emplace_back(Committed{header.id, std::exchange(staged_, {})});
  }
}

}  // namespace sherd
