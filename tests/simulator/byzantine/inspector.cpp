#include "tests/simulator/byzantine/inspector.hpp"

#include "tests/sim/simulation.hpp"
#include "tests/simulator/byzantine/rogue.hpp"

namespace sherd::byzantine::simulated {

void Inspector::watch(const Machine& machine) {
  if (!fleet_.behaves(machine)) return;
  const Replica& replica = machine.replica();
  const State& state = replica.state();
  const Slot executed = state.core().executed;
  Seen& seen = seen_[machine.self()];
  const bool restarted = seen.starts != machine.starts;
  if (restarted) seen = {machine.starts};
  if (std::exchange(seen.accusations, replica.accusations().size()) != replica.accusations().size())
    check_accusations(machine);
  if (!restarted && executed == seen.executed && state.lacking().size() == seen.lacking.size()) return;

  for (Slot slot = executed; slot > seen.executed && replica.ledger().past(slot) != nullptr; slot = slot - 1)
    minutes_.on_executed(machine.self(), replica.ledger().past(slot)->executed);
  seen.executed = executed;
  minutes_.on_state(machine.self(), state.now());
  count_recoveries(machine, seen);
  if (state.lost() != 0 && !machine.damaged)
    record_.fail("durability", "{} lacks a share that cannot be recovered", machine.name);
  for (Trie::Cursor cursor(state.now().trie); const Entry* entry = cursor.next();) {
    if (const Sharing* sharing = entry->sharing()) check_sharing(machine, sharing_at(entry->path), *sharing);
    if (const Record* record = entry->record()) check_record(machine, entry->path, *record);
  }
}

void Inspector::check_accusations(const Machine& machine) {
  for (const Accusation& accusation : machine.replica().accusations()) {
    if (accusation.witness == Rogue::name) continue;
    if (!fleet_.plan.liars.contains(accusation.node))
      record_.fail("accusations", "{} accuses b{} of offence {}", machine.name, accusation.node.value,
                   static_cast<int>(accusation.offence));
    NodeSet& accused = accused_[accusation.offence];
    if (!accused.contains(accusation.node))
      record_.count(static_cast<size_t>(Feat::caught_equivocating) + static_cast<size_t>(accusation.offence) - 1);
    accused.add(accusation.node);
    if (accusation.offence == Offence::wrong_share) caught_.add(accusation.node);
  }
}

void Inspector::count_recoveries(const Machine& machine, Seen& seen) {
  const State& state = machine.replica().state();
  for (const SharingId id : std::exchange(seen.lacking, state.lacking())) {
    const Sharing* sharing = state.now().sharing(id);
    if (sharing == nullptr || !sharing->share) continue;
    // Otherwise it came by VSSR, or late from the dealer.
    if (sim::counter(machine.node->station().status(), "byzantine_blinded") == seen.blinded) return;
    ++seen.blinded;
    record_.count(sharing->use == Use::key ? Feat::blinded_key : Feat::blinded_integer);
    if (std::ranges::count(fleet_.sabotaged, sharing->transcript.commitment) != 0) record_.count(Feat::masks_bypassed);
  }
}

void Inspector::check_sharing(const Machine& machine, SharingId id, const Sharing& sharing) {
  const auto [known, is_new] = verified_.try_emplace(id, council_.size());
  if (is_new) leaks_.on_sharing(id, sharing);
  if (is_new && sharing.source == Source{}) record_.count(Feat::committed_fold);
  std::optional<Opening>& verified = known->second[machine.self().value - 1U];
  if (!sharing.share || verified == sharing.share->opening) return;
  verified = sharing.share->opening;
  record_.count(Tally::shares_checked);
  const verifiable::Vss& vss = sharing.use == Use::key ? council_.keys().vss() : council_.pedersen();
  if (!vss.verify(sharing.transcript.commitment, x_of(machine.self()), *verified))
    record_.fail("shares", "{} holds a share of sharing {} that is not on its polynomial", machine.name, id.value);
}

void Inspector::check_record(const Machine& machine, const Path& path, const Record& record) {
  if (record.key == SharingId{} && !record.body.empty()) {
    check_bare(machine, {path, record.version, {}, record.source.request, record.source.offset},
               {{record.body.view().begin(), record.body.view().end()}});
  }
  for (const BareTerm& term : record.bare) {
    if (term.share)
      check_bare(machine, {path, term.first, term.last, term.source.request, term.source.offset}, {{}, {*term.share}});
  }
}

void Inspector::check_bare(const Machine& machine, const Part& part, sim::dealt::Point share) {
  const auto [curve, is_new] = curves_.try_emplace(part, council_.witnesses());
  if (is_new && std::get<3>(part) == Source{}.request) record_.count(Feat::bare_fold);
  if (!curve->second.add(x_of(machine.self()), std::move(share)))
    record_.fail("shares", "{} holds a bare share that is not on one polynomial with the others'", machine.name);
}

}  // namespace sherd::byzantine::simulated
