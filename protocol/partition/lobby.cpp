#include "protocol/partition/lobby.hpp"

#include <algorithm>

namespace sherd::partition {

void Lobby::on_held(NodeId holder, const Held& held, Instant now) {
  if (around_.state().is_spent(held.origin)) return;
  waiting_.try_emplace({held.origin, held.id}, Waiting{now}).first->second.holders.add(holder);
}

void Lobby::offer(const Entry& entry, const Origin& origin, Instant now) {
  // While the leader's own disk is full, no quota bounds these.
  if (waiting_.size() >= limits::open_slots && !waiting_.contains({origin, entry.id})) return;
  waiting_.try_emplace({origin, entry.id}, Waiting{now}).first->second.entry = entry;
}

NodeSet Lobby::holders(const Held& deposit) const {
  const auto found = waiting_.find({deposit.origin, deposit.id});
  return found == waiting_.end() ? NodeSet{} : found->second.holders;
}

void Lobby::forget_spent() {
  std::erase_if(waiting_, [&](const auto& each) { return around_.state().is_spent(each.first.first); });
}

std::vector<Entry> Lobby::take_ready(Slot first, size_t most) {
  const State& state = around_.state();
  std::vector<std::pair<Instant, Waiting*>> ready;
  // Along one session's dealings: the next that could take effect, and the slot and the age of the one before it.
  SessionKey owner;
  uint64_t expected = 0;
  Slot after;
  Instant since;
  for (auto& [name, waiting] : waiting_) {
    const Origin& origin = name.first;
    if (waiting.entry.encoded.empty()) continue;
    if (std::exchange(owner, origin.owner) != origin.owner) {
      const SessionState* known = state.session(owner);
      expected = (known != nullptr ? known->last : 0) + 1;
      after = {};
      since = waiting.since;
    }
    if (origin.sequence != expected) continue;
    if (waiting.proposed > state.core().applied) {
      // If it lies ahead of its predecessor it will be void, and so would all that were chained to it.
      if (waiting.proposed < after) continue;
      after = waiting.proposed;
    } else {
      if (!around_.quorums.is_q2(waiting.holders)) continue;
      const Docket docket = docket_of(waiting.entry.command()).value();
      if (state.defers(owner.tenant, docket)) continue;
      waiting.evaluates = docket.circuit.has_value();
      after = first;
      since = std::max(since, waiting.since);
      ready.emplace_back(since, &waiting);
    }
    expected = waiting.evaluates ? 0 : expected + 1;
  }
  std::ranges::stable_sort(ready, {}, &std::pair<Instant, Waiting*>::first);
  std::vector<Entry> entries;
  for (const auto& [age, waiting] : std::span(ready).first(std::min(most, ready.size()))) {
    waiting->proposed = first + entries.size();
    entries.push_back(waiting->entry);
  }
  return entries;
}

bool Lobby::is_contended(Instant since) const {
  const SessionKey* seen = nullptr;
  for (const auto& [name, waiting] : waiting_) {
    if (waiting.since < since || name.first.is_fold()) continue;
    if (seen != nullptr && *seen != name.first.owner) return true;
    seen = &name.first.owner;
  }
  return false;
}

Instant Lobby::oldest() const {
  Instant earliest = never;
  for (const auto& [name, waiting] : waiting_) earliest = std::min(earliest, waiting.since);
  return earliest;
}

Slot Lobby::horizon_for_strays(Instant before) const {
  Slot horizon;
  for (const auto& [name, waiting] : waiting_) {
    const SessionKey& owner = name.first.owner;
    if (waiting.since < before && !name.first.is_fold() && around_.state().session(owner) == nullptr &&
        owner.session.born <= around_.core().applied)
      horizon = std::max(horizon, owner.session.born + 1);
  }
  return horizon;
}

}  // namespace sherd::partition
