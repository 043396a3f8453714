#include "protocol/partition/replay.hpp"

namespace sherd::partition {
namespace {

/// If so, what is left of a damaged checkpoint is worth more. A restored log begins with one, and so does that of a
/// voter which was given a state before it had applied anything.
bool has_no_state(const Holder& holder) { return holder.hollow() || holder.applied() == Slot{}; }

}  // namespace

void Replay::take(Note note) {
  if (std::holds_alternative<CheckpointBegin>(note)) {
    if (loading_ && !loading_->whole && has_no_state(holder_)) adopt({}, true);
    loading_ = Loading{Catalog(salt_)};
  } else if (auto* piece = std::get_if<CheckpointRecords>(&note)) {
    if (!loading_) loading_ = Loading{Catalog(salt_), {}, false};
    for (Listed& listed : piece->records) loading_->catalog.put(std::move(listed));
  } else if (auto* end = std::get_if<CheckpointEnd>(&note)) {
    if (loading_ && loading_->whole) {
      damaged_ = false;
      adopt(std::move(end->core), false);
    } else if (loading_ && has_no_state(holder_)) {
      adopt({}, true);
    }
    loading_.reset();
  } else {
    if (loading_) loading_->since.push_back(note);
    holder_.replay(std::move(note));
  }
}

void Replay::take_loss() {
  damaged_ = true;
  if (loading_) loading_->whole = false;
}

void Replay::adopt(Core core, bool hollow) {
  Holder next(State(std::move(core), std::move(loading_->catalog)), hollow);
  // What is left of a checkpoint does not stand for what came before it.
  if (hollow) {
    for (const auto& [id, deposit] : holder_.deposits()) next.replay(static_cast<const Deposit&>(deposit));
    for (Vote& vote : holder_.votes()) next.replay(std::move(vote));
  }
  for (Note& note : loading_->since) next.replay(std::move(note));
  holder_ = std::move(next);
  loading_.reset();
}

Holder Replay::finish() {
  if (loading_ && !loading_->whole && has_no_state(holder_)) adopt({}, true);
  return std::move(holder_);
}

}  // namespace sherd::partition
