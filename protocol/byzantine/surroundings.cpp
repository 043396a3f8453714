#include "protocol/byzantine/surroundings.hpp"

namespace sherd::byzantine {
namespace {

/// The clients that are remembered as witnesses against one node.
constexpr ptrdiff_t most_complaints = 16;

}  // namespace

NodeId Surroundings::peer_after(NodeId last) const {
  for (const NodeId peer : linked) {
    if (peer > last) return peer;
  }
  return linked.empty() ? NodeId{} : *linked.begin();
}

void Surroundings::declare(Consensus message) {
  journal.urgent |= !journal.notes.empty();
  declarations_.emplace_back(journal.written, std::move(message));
}

std::optional<Consensus> Surroundings::take_declaration() {
  if (!has_declaration()) return std::nullopt;
  Consensus message = std::move(declarations_.front().second);
  declarations_.pop_front();
  return message;
}

void Surroundings::accuse(NodeId node, Offence offence, const std::string& witness) {
  if (offence == Offence::forgery && witness.empty()) shunned_until_[node.value] = now + tuning.election_timeout;
  const auto complains = [&](const Accusation& each) { return each.node == node && !each.witness.empty(); };
  if (!witness.empty() && std::ranges::count_if(accusations, complains) >= most_complaints) return;
  if (accusations.insert({node, offence, witness}).second) note_accusations();
}

void Surroundings::pardon(NodeId node) {
  if (std::erase_if(accusations, [&](const Accusation& each) { return each.node == node; }) != 0) note_accusations();
}

void Surroundings::note_accusations() {
  journal.write(Note{Accusations{{accusations.begin(), accusations.end()}}}, Journal::Haste::lazy);
}

}  // namespace sherd::byzantine
