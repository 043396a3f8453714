#include "tests/simulator/auditor.hpp"

#include "base/error.hpp"

namespace sherd::sim {

Auditor::Claims& Auditor::claims_of(const Machine& machine) {
  Claims& claims = claims_[machine.host.id];
  if (const Epoch epoch = machine.host.charter()->epoch(); claims.epoch < epoch) claims = {epoch};
  return claims;
}

void Auditor::on_promise(Machine& machine, const Ballot& ballot) {
  Ballot& promised = claims_of(machine).promised;
  if (ballot <= promised) return;
  promised = ballot;
  audit_now_and_then(machine, 0.02);
}

void Auditor::on_vote(Machine& machine, const Ballot& ballot, const EntryId& id) {
  Vote& vote = claims_of(machine).votes[id.slot];
  if (ballot <= vote.ballot) return;
  vote = {ballot, id};
  audit_now_and_then(machine, 0.003);
}

/// An audit costs as much as a restart, so only a sample of claims gets one at the instant when it is made.
void Auditor::audit_now_and_then(Machine& machine, double chance) {
  if (fleet_.random.chance(chance)) audit(machine);
}

void Auditor::audit(Machine& machine) {
  Host& host = machine.host;
  Record& record = fleet_.record;
  record.count(Tally::disk_audits);
  if (!host.member().trusted && host.disk.contains(bytes_of(plaintext_mark))) {
    record.fail("privacy", "{} stores plaintext", host.name());
  }
  try {
    const auto [charter, stored] = host.stored();
    const Epoch claimed = claims_[host.id].epoch;
    if (charter.epoch() < claimed && !machine.damaged)
      record.fail("durability", "{} spoke in epoch {}, which is not on its disk", host.name(), claimed.value);
    if (!stored) return;
    Ledger& ledger = ledgers_.of(charter);
    for (const StoredEntry& entry : stored->entries) ledger.on_stored(host.member(), entry);
    ledger.on_floor(stored->floor);
    if (charter.epoch() == claimed) compare(machine, *stored);
  } catch (const Error& error) {
    if (!machine.damaged) record.fail("durability", "{} could not restart: {}", host.name(), error.what());
  }
}

void Auditor::compare(const Machine& machine, const Page& stored) {
  Record& record = fleet_.record;
  const std::string& name = machine.host.name();
  const Claims& claims = claims_[machine.host.id];
  if (stored.promised < claims.promised) {
    record.fail("durability", "{} promised ballot {}, which is not on its disk", name, text_of(claims.promised));
  }
  for (auto claim = claims.votes.upper_bound(stored.floor.slot); claim != claims.votes.end(); ++claim) {
    const auto& [slot, vote] = *claim;
    if (machine.damaged && std::ranges::find(stored.unknown, slot) != stored.unknown.end()) continue;
    const auto entry =
        std::ranges::find(stored.entries, slot, [](const StoredEntry& each) { return each.header.slot(); });
    if (entry == stored.entries.end() ||
        !(entry->header.id == vote.id || entry->chosen || entry->accepted > vote.ballot)) {
      record.fail("durability", "{} voted in slot {} of ballot {}, which is not on its disk", name, slot.value,
                  text_of(vote.ballot));
    }
  }
}

}  // namespace sherd::sim
