#include "protocol/crdt/sessions.hpp"

#include <algorithm>

namespace sherd::crdt {
namespace {

/// Twice as many as it may have connected.
constexpr ptrdiff_t most_of_a_tenant = limits::dealers;

}  // namespace

const Sessions::Session* Sessions::find(const SessionKey& key) const {
  const auto found = sessions_.find(key);
  return found != sessions_.end() ? &found->second : nullptr;
}

std::optional<SessionKey> Sessions::in_the_way_of(TenantId tenant) const {
  auto first = sessions_.lower_bound({tenant});
  auto end = std::find_if(first, sessions_.end(), [&](const auto& each) { return each.first.tenant != tenant; });
  if (std::distance(first, end) < most_of_a_tenant) {
    if (sessions_.size() < limits::dealer_sessions) return std::nullopt;
    first = sessions_.begin();
    end = sessions_.end();
  }
  return std::ranges::min_element(first, end, {}, [](const auto& each) { return each.second.used_at; })->first;
}

std::vector<Progress> Sessions::all() const {
  std::vector<Progress> all;
  all.reserve(sessions_.size());
  for (const auto& [key, session] : sessions_)
    all.push_back({key,
                   session.last - session.statuses.size(),
                   session.last,
                   {session.statuses.begin(), session.statuses.end()}});
  std::ranges::sort(all, {}, [this](const Progress& each) { return sessions_.at(each.session).used_at; });
  return all;
}

void Sessions::take(const Progress& progress) {
  Session& session = sessions_[progress.session];
  statuses_ -= session.statuses.size();
  session.statuses.insert(session.statuses.end(), progress.statuses.begin(), progress.statuses.end());
  session.last = progress.last;
  session.used_at = ++uses_;
  while (session.statuses.size() > progress.last - std::min(progress.acknowledged, progress.last))
    session.statuses.pop_front();
  statuses_ += session.statuses.size();
}

void Sessions::forget(const SessionKey& key) {
  if (const auto forgotten = sessions_.extract(key)) statuses_ -= forgotten.mapped().statuses.size();
}

}  // namespace sherd::crdt
