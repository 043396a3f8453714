#include "tests/simulator/ledger.hpp"

#include <algorithm>
#include <ranges>

namespace sherd::sim {

std::string text_of(const Ballot& ballot) { return fmt::format("{}.{}", ballot.round, ballot.node.value); }

Ledger::Ledger(const Charter& charter, Record& record)
    : cluster_(charter.cluster),
      base_(charter.epoch() == Epoch(1) ? Milestone{} : charter.seed_base()),
      quorums_(cluster_),
      record_(record) {}

Ledger::Entry& Ledger::entry_for(const EntryHeader& header) {
  Entry& entry = entries_.try_emplace(header.id, Entry{header}).first->second;
  if (entry.header != header) record_.fail("agreement", "one id has two headers in slot {}", header.slot().value);
  return entry;
}

bool Ledger::on_proposal(const Proposal& proposal) {
  const EntryId& id = proposal.header.id;
  entry_for(proposal.header);
  SlotHistory& slot = slots_[id.slot];
  const auto [proposed, is_new] = slot.proposals.try_emplace(proposal.ballot(), Proposed{id});
  if (proposed->second.id != id) {
    record_.fail("agreement", "ballot {} proposed two entries in slot {}", text_of(proposal.ballot()), id.slot.value);
  }
  if (is_new && id.origin != proposal.ballot()) record_.count(Tally::reproposals);
  check_later_proposals(slot);
  on_watermark(proposal.watermark);
  if (id.slot <= watermarks_[proposal.ballot()]) choose(id, proposal.ballot());
  return is_new;
}

void Ledger::on_watermark(const Watermark& watermark) {
  Slot& through = watermarks_[watermark.ballot];
  for (auto slot = slots_.upper_bound(through); slot != slots_.end() && slot->first <= watermark.through; ++slot) {
    const auto proposed = slot->second.proposals.find(watermark.ballot);
    if (proposed != slot->second.proposals.end()) choose(proposed->second.id, watermark.ballot);
  }
  through = std::max(through, watermark.through);
}

std::optional<EntryId> Ledger::on_vote(NodeId voter, const Ballot& ballot, Slot slot) {
  std::map<Ballot, Proposed>& proposals = slots_[slot].proposals;
  const auto found = proposals.find(ballot);
  if (found == proposals.end()) return std::nullopt;
  Proposed& proposed = found->second;
  proposed.votes.add(voter);
  // It is chosen now, whether or not its leader ever hears of that.
  if (quorums_.is_q2(proposed.votes)) choose(proposed.id, ballot);
  return proposed.id;
}

void Ledger::choose(const EntryId& id, std::optional<Ballot> ballot) {
  SlotHistory& slot = slots_[id.slot];
  if (slot.chosen && *slot.chosen != id) {
    return record_.fail("agreement", "slot {} is chosen twice, with entries from ballots {} and {}", id.slot.value,
                        text_of(slot.chosen->origin), text_of(id.origin));
  }
  slot.chosen = id;
  if (ballot && (!slot.chosen_in || *ballot < *slot.chosen_in)) slot.chosen_in = ballot;
  check_later_proposals(slot);
}

void Ledger::check_later_proposals(const SlotHistory& slot) {
  if (!slot.chosen || !slot.chosen_in) return;
  for (auto later = slot.proposals.upper_bound(*slot.chosen_in); later != slot.proposals.end(); ++later) {
    if (later->second.id == *slot.chosen) continue;
    record_.fail("agreement", "slot {} was chosen in ballot {}, and ballot {} proposed another entry",
                 slot.chosen->slot.value, text_of(*slot.chosen_in), text_of(later->first));
  }
}

void Ledger::on_share(const Member& holder, const EntryHeader& header, const Share& share) {
  Entry& entry = entry_for(header);
  if (header.secret_bytes == 0) return;
  record_.count(Tally::shares_checked);
  const auto earlier = std::ranges::find(entry.shares, holder.x, &HeldShare::x);
  if (earlier == entry.shares.end()) {
    entry.shares.push_back({holder.x, share});
    check_polynomial(entry, holder);
  } else if (earlier->share.bytes != share.bytes) {
    record_.fail("shares", "{} has had two different shares of one entry in slot {}", holder.name, header.slot().value);
  }
}

void Ledger::check_polynomial(const Entry& entry, const Member& newest) {
  const size_t threshold = cluster_.threshold;
  const EntryHeader& header = entry.header;
  const Bytes& share = entry.shares.back().share.bytes;
  const auto same = [&](const HeldShare& held) { return held.share.bytes == share; };
  if (threshold > 1 && share.size() >= 16 && std::ranges::count_if(entry.shares, same) > 1) {
    return record_.fail("privacy", "{} has another's share of slot {}", newest.name, header.slot().value);
  }
  if (entry.shares.size() <= threshold) return;
  const auto dealing =
      Dealing::from_shares(header.scheme, cluster_.threshold, header.secret_bytes, {entry.shares.data(), threshold});
  if (dealing->share_for(newest.x).bytes != share) {
    record_.fail("shares", "{}'s share of slot {} is not on the others' polynomial", newest.name, header.slot().value);
  }
}

void Ledger::on_stored(const Member& holder, const StoredEntry& entry) {
  on_share(holder, entry.header, entry.share);
  if (entry.chosen) choose(entry.header.id, std::nullopt);
}

void Ledger::on_keyspace(std::string_view node, const EntryId& applied, uint64_t digest) {
  choose(applied, std::nullopt);
  const auto [known, is_new] = digests_.try_emplace(applied, digest);
  if (!is_new) record_.count(Tally::keyspaces_compared);
  if (known->second != digest) {
    record_.fail("keyspaces", "{} differs from another node after slot {}", node, applied.slot.value);
  }
}

void Ledger::on_floor(const Milestone& floor) { floors_.emplace(floor.slot, floor.tip); }

/// A leader's own vote is on no wire, and one that moves on to the next epoch sends no last watermark.
std::optional<EntryId> Ledger::chosen_in_silence(const SlotHistory& slot) const {
  for (const auto& [ballot, proposed] : std::views::reverse(slot.proposals)) {
    if (quorums_.is_q2(proposed.votes | NodeSet{ballot.node})) return proposed.id;
  }
  return std::nullopt;
}

void Ledger::close(const Charter* next) {
  EntryId tip = base_.tip;
  bool stopped = false;
  std::optional<Charter> activated;
  for (Slot slot = base_.slot + 1;; ++slot) {
    // An entry that never left its leader, which is a Q2 by itself, ends what can be known.
    const std::optional<EntryId> chosen =
        slots_[slot].chosen || next == nullptr ? slots_[slot].chosen : chosen_in_silence(slots_[slot]);
    if (!chosen || !entries_.contains(*chosen)) break;
    const EntryHeader& header = entries_.at(*chosen).header;
    record_.count(Tally::slots);
    if (header.prev == tip) {
      tip = header.id;
      const bool concludes = header.kind == EntryKind::activate || header.kind == EntryKind::abort;
      if (header.kind != EntryKind::no_op && header.kind != EntryKind::barrier && (activated || stopped != concludes)) {
        record_.fail("epochs", "slot {} of epoch {} took effect out of its phase", slot.value, cluster_.epoch.value);
      }
      if (header.kind == EntryKind::stop || header.kind == EntryKind::abort) stopped = header.kind == EntryKind::stop;
      if (header.kind == EntryKind::activate) activated = decode<Charter>(header.public_body);
      if (header.kind == EntryKind::abort) record_.count(Tally::aborts);
      if (header.kind == EntryKind::no_op) record_.count(Tally::filled_holes);
      if (header.kind == EntryKind::manifest) record_.count(Tally::snapshots);
      if (header.kind == EntryKind::fence) record_.count(Tally::fences);
      if (header.kind >= EntryKind::first_piece && header.kind <= EntryKind::last_piece) record_.count(Tally::pieces);
    } else {
      record_.count(Tally::void_entries);
      if (digests_.contains(header.id)) {
        record_.fail("prev rule", "slot {} was applied, but not on the state that it was made on", slot.value);
      }
    }
    for (auto floor = floors_.lower_bound({slot, {}}); floor != floors_.end() && floor->first == slot; ++floor) {
      if (floor->second != tip) record_.fail("prev rule", "the floor at slot {} names the wrong tip", slot.value);
    }
  }
  // Where one voter is a Q2, the log may end unseen.
  if (next != nullptr && (activated ? activated->seed != next->seed : quorums_.q2_size() > 1)) {
    record_.fail("epochs", "epoch {} began, but the log before did not activate it", next->epoch().value);
  }
}

void Ledgers::on_activated(const Charter& charter) {
  const auto [known, is_new] = activated_.try_emplace(charter.epoch(), charter);
  if (is_new || (known->second.seed == charter.seed && known->second.cluster == charter.cluster)) return;
  record_.fail("epochs", "epoch {} has two charters", charter.epoch().value);
}

void Ledgers::close() {
  for (const auto& [epoch, charter] : activated_) {
    const auto next = activated_.find(epoch + 1);
    of(charter).close(next != activated_.end() ? &next->second : nullptr);
  }
}

}  // namespace sherd::sim
