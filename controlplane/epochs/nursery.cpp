#include "controlplane/epochs/nursery.hpp"

#include <algorithm>

namespace sherd {

Nursery::Nursery(const Charter& draft, LogRings& rings, RecoveredLog recovered)
    : seed_(draft.seed),
      threshold_(draft.cluster.threshold),
      origin_(draft.seed_base().tip.origin),
      rings_(rings),
      acceptor_(std::move(recovered), effects_) {
  acceptor_.fast_forward(draft.seed_base());
}

bool Nursery::take(std::vector<StoredEntry> entries) {
  const auto sound = [&](const StoredEntry& entry) {
    return well_formed(entry, threshold_) && entry.header.id.origin == origin_;
  };
  if (!std::ranges::all_of(entries, sound)) return false;
  acceptor_.on_repair(std::move(entries));
  return true;
}

bool Nursery::poll() {
  bool worked = false;
  for (; const std::optional<LogDurable> durable = rings_.durable.pop(); worked = true) acceptor_.on_durable(*durable);
  for (; const std::optional<LogDamage> damage = rings_.damage.pop(); worked = true) acceptor_.on_damage(damage->slots);
  acceptor_.report();
  for (; !effects_.writes.empty() && !rings_.writes.full(); effects_.writes.pop_front()) {
    rings_.writes.push(LogWrite{sealed_log, std::move(effects_.writes.front())});
    worked = true;
  }
  return worked;
}

}  // namespace sherd
