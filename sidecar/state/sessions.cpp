#include "sidecar/state/sessions.hpp"

#include <algorithm>

namespace sherd::sidecar {
namespace {

size_t cost_of(const Outcome& outcome) {
  constexpr size_t overhead_bytes = 64;
  return overhead_bytes + outcome.replies.size();
}

}  // namespace

const Session* Sessions::find(SessionNumber number) const {
  const auto found = sessions_.find(number);
  return found == sessions_.end() ? nullptr : &found->second;
}

const Outcome* Sessions::find(SessionNumber number, Sequence sequence) const {
  const Session* session = find(number);
  if (session == nullptr) return nullptr;
  const auto found = session->outcomes.find(sequence);
  return found == session->outcomes.end() ? nullptr : &found->second;
}

SessionNumber Sessions::number_of(const ClientId& client) const {
  for (const auto& [number, session] : sessions_) {
    if (session.client == client) return number;
  }
  return {};
}

SessionTable Sessions::table() const {
  SessionTable table{.latest = latest_};
  for (const auto& [number, session] : sessions_)
    table.rows.push_back({number, session.node, session.client, session.floor});
  return table;
}

void Sessions::apply(const OpenSession& open) {
  std::erase_if(sessions_, [&](const auto& entry) { return entry.second.node == open.node; });
  sessions_.emplace(++latest_, Session{.node = open.node, .client = open.client});
  recount();
}

void Sessions::apply(const RecordOutcome& record) {
  const auto found = sessions_.find(record.session);
  if (found == sessions_.end()) return;
  Session& session = found->second;
  if (session.outcomes.emplace(record.sequence, record.outcome).second) memory_bytes_ += cost_of(record.outcome);
  forget_below(session, std::max(session.floor, record.floor));
}

void Sessions::apply(const SessionTable& table) {
  std::map<SessionNumber, Session> before = std::exchange(sessions_, {});
  for (const SessionTable::Row& row : table.rows) {
    sessions_[row.number] = {row.node, row.client, row.floor, std::exchange(before[row.number].outcomes, {})};
  }
  latest_ = table.latest;
  recount();
}

void Sessions::forget_below(Session& session, Sequence floor) {
  session.floor = floor;
  for (auto& outcomes = session.outcomes; !outcomes.empty() && outcomes.begin()->first < floor;) {
    memory_bytes_ -= cost_of(outcomes.begin()->second);
    outcomes.erase(outcomes.begin());
  }
}

void Sessions::recount() {
  memory_bytes_ = 0;
  for (const auto& [number, session] : sessions_) {
    for (const auto& [sequence, outcome] : session.outcomes) memory_bytes_ += cost_of(outcome);
  }
}

}  // namespace sherd::sidecar
