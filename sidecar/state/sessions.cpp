#include "sidecar/state/sessions.hpp"

#include <algorithm>

namespace sherd::sidecar {

const Session* Sessions::find(SessionNumber number) const {
  const auto found = sessions_.find(number);
  return found == sessions_.end() ? nullptr : &found->second;
}

SessionNumber Sessions::number_of(const ClientId& client) const {
  for (const auto& [number, session] : sessions_) {
    if (session.client == client) return number;
  }
  return {};
}

void Sessions::apply(const OpenSession& open) {
  std::erase_if(sessions_, [&](const auto& entry) { return entry.second.node == open.node; });
  sessions_.emplace(++latest_, Session{.node = open.node, .client = open.client});
}

void Sessions::apply(const RecordOutcome& record) {
  const auto found = sessions_.find(record.session);
  if (found == sessions_.end()) return;
  Session& session = found->second;
  session.outcomes.emplace(record.sequence, record.outcome);
  session.floor = std::max(session.floor, record.floor);
  session.outcomes.erase(session.outcomes.begin(), session.outcomes.lower_bound(session.floor));
}

}  // namespace sherd::sidecar
