#include "protocol/byzantine/tidier.hpp"

namespace sherd::byzantine {
namespace {

constexpr int heartbeats_between_surveys = 4;

bool has_shape(const Survey& survey) {
  return survey.silent.size() <= limits::dealer_sessions &&
         std::ranges::adjacent_find(survey.silent, std::greater_equal()) == survey.silent.end() &&
         std::ranges::all_of(survey.silent, [](const SessionKey& session) { return well_formed(session); });
}

/// A session that a quorum lists is in one of the shortest lists. So a liar's long list costs no pass over it.
std::vector<SessionKey> silent_to_a_quorum(size_t quorum, std::span<const Survey> surveys) {
  if (surveys.size() < quorum) return {};
  std::vector<std::span<const SessionKey>> lists;
  lists.reserve(surveys.size());
  for (const Survey& survey : surveys) lists.emplace_back(survey.silent);
  std::ranges::sort(lists, {}, [](const auto& list) { return list.size(); });
  std::set<SessionKey> candidates;
  for (const auto& list : std::span(lists).first(lists.size() - quorum + 1))
    candidates.insert(list.begin(), list.end());
  std::vector<SessionKey> silent;
  for (const SessionKey& session : candidates) {
    const auto has_it = [&](const auto& list) { return std::ranges::binary_search(list, session); };
    if (std::cmp_greater_equal(std::ranges::count_if(lists, has_it), quorum)) silent.push_back(session);
    if (silent.size() == sessions_per_survey) break;
  }
  return silent;
}

}  // namespace

Tidying tidying_from(const Council& council, std::span<const Survey> surveys) {
  std::vector<Version> bare;
  std::vector<Version> committed;
  for (const Survey& survey : surveys) {
    bare.push_back(survey.bare_through);
    committed.push_back(survey.committed_through);
  }
  return {reached_by(council.size(), bare), reached_by(council.quorum(), committed),
          silent_to_a_quorum(council.quorum(), surveys)};
}

void Tidier::hear_from(const SessionKey& session) {
  if (const auto known = heard_.find(session); known != heard_.end()) known->second = around_.now;
}

std::vector<SessionKey> Tidier::find_silent() {
  const std::set<SessionKey>& sessions = ledger_.state().sessions();
  std::erase_if(heard_, [&](const auto& each) { return !sessions.contains(each.first); });
  std::vector<SessionKey> silent;
  // A client that is silent to some nodes only must not crowd out the sessions of others.
  std::map<Client, size_t> listed;
  for (const SessionKey& session : sessions) {
    const Instant heard_at = heard_.try_emplace(session, around_.now).first->second;
    if (around_.now >= heard_at + around_.tuning.dealer_timeout && silent.size() < limits::dealer_sessions &&
        ++listed[session.client] <= sessions_per_survey)
      silent.push_back(session);
  }
  return silent;
}

void Tidier::survey() {
  if (around_.now < survey_at_ || !ledger_.is_saved()) return;
  survey_at_ = around_.now + heartbeats_between_surveys * around_.tuning.heartbeat;
  const State& state = ledger_.state();
  Survey survey{state.core().latest, state.committed_through(), find_silent()};
  const bool takes_back = std::exchange(listed_any_, !survey.silent.empty());
  if (!state.has_loose_terms() && survey.silent.empty() && !takes_back) return;
  const Digest statement = survey.statement(around_.council);
  if (std::exchange(last_statement_, statement) == statement && around_.now < repeat_at_) return;
  repeat_at_ = around_.now + around_.tuning.election_timeout;
  survey.by = around_.endorse(statement);
  around_.declare(std::move(survey));
}

bool Tidier::hold(std::span<const Survey> surveys) const {
  NodeSet signers;
  for (const Survey& survey : surveys) {
    const NodeId signer = survey.by.node;
    if (!around_.council.has(signer) || signers.contains(signer) || !has_shape(survey) ||
        !around_.council.verify(survey.statement(around_.council), survey.by))
      return false;
    signers.add(signer);
  }
  return true;
}

bool Tidier::take(NodeId from, Survey survey) {
  if (survey.by.node != from || !hold({&survey, 1})) return false;
  std::vector<Survey>& latest = offers_[around_.self];
  std::erase_if(latest, [&](const Survey& earlier) { return earlier.by.node == from; });
  latest.push_back(std::move(survey));
  return true;
}

bool Tidier::take_offer(NodeId from, std::vector<Survey> surveys) {
  if (!hold(surveys)) return false;
  if (!surveys.empty()) offers_[from] = std::move(surveys);
  return true;
}

NodeId Tidier::useful_source(NodeId after) const {
  auto offer = offers_.upper_bound(after);
  for (size_t tries = 0; tries < offers_.size(); ++tries, ++offer) {
    if (offer == offers_.end()) offer = offers_.begin();
    if (ledger_.state().is_changed_by(tidying_from(around_.council, offer->second))) return offer->first;
  }
  return {};
}

std::vector<Survey> Tidier::any() const {
  const NodeId source = useful_source({});
  return source != NodeId{} ? offers_.at(source) : std::vector<Survey>();
}

std::vector<Survey> Tidier::choose() {
  const NodeId source = useful_source(last_chosen_);
  return source != NodeId{} ? offers_.at(last_chosen_ = source) : std::vector<Survey>();
}

}  // namespace sherd::byzantine
