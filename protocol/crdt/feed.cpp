#include "protocol/crdt/feed.hpp"

#include <algorithm>

namespace sherd::crdt {
namespace {

constexpr size_t bytes_per_message = 256 * KiB;
/// Looking through a cell costs time even if little of it is sent.
constexpr size_t weight_per_message = 4 * MiB;

}  // namespace

Feed::Feed(const Store& store, Duration patience, Instant now) : store_(&store), patience_(patience) {
  for (const auto& [origin, trail] : store.trails()) {
    owed_.raise({origin, trail.end()});
    passes_[origin].stalled_since = now;
  }
}

void Feed::hear(const Report& report, Instant now) {
  for (auto& [origin, pass] : passes_) {
    if (!reported_ || reported_->arrivals.of(origin) != report.arrivals.of(origin)) pass.stalled_since = now;
  }
  known_.raise(report.heard);
  reported_ = report;
}

bool Feed::lags(Actor origin, const Store::Trail& trail, const Pass& pass) const {
  const uint64_t known = known_.of(origin);
  const uint64_t sent = pass.backfills == trail.backfills ? pass.cursor : 0;
  return origin != reported_->actor && (trail.end() > std::max(sent, known) || store_->heard().of(origin) > known);
}

std::optional<Deltas> Feed::next(Instant now) {
  if (!reported_) return std::nullopt;
  const auto& trails = store_->trails();
  auto each = trails.upper_bound(last_origin_);
  for (size_t tries = 0; tries < trails.size(); ++tries, ++each) {
    if (each == trails.end()) each = trails.begin();
    const auto& [origin, trail] = *each;
    Pass& pass = passes_.try_emplace(origin, Pass{.stalled_since = now}).first->second;
    if (!lags(origin, trail, pass)) {
      pass.under_way = false;
      pass.stalled_since = now;
    } else if (origin == store_->actor() || pass.under_way || now >= pass.stalled_since + patience_) {
      pass.stalled_since = now;
      return step(last_origin_ = origin, trail, pass);
    }
  }
  return std::nullopt;
}

/// A cell that changes moves on along its trail, so only a pass that has reached the end has sent them all. One that is
/// put behind the cursor is left for the next pass.
Deltas Feed::step(Actor origin, const Store::Trail& trail, Pass& pass) {
  Deltas deltas{origin};
  if (!pass.under_way) {
    if (std::exchange(pass.backfills, trail.backfills) != trail.backfills) pass.cursor = 0;
    pass.through = store_->heard().of(origin);
  }
  const auto end = trail.cells.end();
  auto next = trail.cells.upper_bound(std::max(pass.cursor, known_.of(origin)));
  for (size_t bytes = 0, weight = 0; next != end && bytes < bytes_per_message && weight < weight_per_message; ++next) {
    const auto& [key, kept] = *next->second;
    const Delta& delta = deltas.cells.emplace_back(KeyedDelta{key, delta_of(kept.cell, known_)}).delta;
    bytes += delta.news.weight() + (delta.kept ? delta.kept->size() * sizeof(Dot) : 0);
    weight += kept.weight;
    pass.cursor = next->first;
  }
  pass.under_way = next != end;
  pass.has_ended_once |= !pass.under_way;
  if (!pass.under_way) known_.raise({origin, deltas.through = pass.through});
  return deltas;
}

bool Feed::is_under_way() const {
  return std::ranges::any_of(passes_, [](const auto& each) { return each.second.under_way; });
}

bool Feed::owes_nothing() const {
  return reported_ && std::ranges::all_of(owed_.latest, [this](const Dot& end) {
           return end.actor == reported_->actor || known_.covers(end) || passes_.at(end.actor).has_ended_once;
         });
}

}  // namespace sherd::crdt
