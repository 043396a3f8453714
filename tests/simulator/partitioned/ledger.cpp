#include "tests/simulator/partitioned/ledger.hpp"

#include <xxhash.h>

#include "base/overloaded.hpp"

namespace sherd::partition::simulated {
namespace {

constexpr auto command_names = std::to_array<std::string_view>(
    {"no-op", "barrier", "dealing", "sweep", "fold", "opening", "finish", "abandon", "stop", "activate", "resume"});
static_assert(command_names.size() == std::variant_size_v<Command>);

uint64_t mix(uint64_t digest, uint64_t value) { return (std::rotl(digest, 23) ^ value) * 0x9e3779b97f4a7c15; }

/// Of all but its shares.
uint64_t digest_of(const Record& record) {
  uint64_t digest = mix(mix(record.version.value, static_cast<uint64_t>(record.kind)), record.body.bytes);
  const auto add = [&](const Source& source) {
    digest = mix(digest, load<uint64_t>(source.id.data()) + source.offset);
  };
  add(record.body.source);
  for (const Term& term : record.terms) add(term.source);
  return digest;
}

/// Calls `visit` with each polynomial's name, and the share if it is held.
void for_each_part(const Key& key, const Record& record, const auto& visit) {
  const Body& body = record.body;
  if (body.bytes != 0)
    visit(Wanted{key, body.source, body.bytes}, body.held() ? std::optional(Point::of({body.share})) : std::nullopt);
  for (const Term& term : record.terms)
    visit(Wanted{key, term.source, 0, 1}, term.share ? std::optional(Point{{}, {*term.share}}) : std::nullopt);
}

bool holds(const Holder& holder, const Wanted& part) {
  if (holder.deposit(part.source.id) != nullptr) return true;
  const Record* record = holder.state().catalog().find(part.key);
  if (record == nullptr) return false;
  if (part.bytes != 0) return record->body.source == part.source && record->body.held();
  const auto term = std::ranges::find(record->terms, part.source, &Term::source);
  return term != record->terms.end() && term->share;
}

}  // namespace

void Ledger::choose(Pages& pages, Slot slot, const Id& id, const Member& witness) {
  if (pages.chosen.try_emplace(slot, id).first->second == id) return;
  record_.fail("agreement", "{} shows a second entry chosen in slot {} of epoch {}", witness.name, slot.value,
               pages.era.epoch().value);
}

void Ledger::on_vote(const Era& era, const Member& voter, Slot slot, const Ballot& ballot, bool fast, const Id& id) {
  Pages& pages = pages_of(era);
  const Cluster& cluster = pages.era.charter.cluster;
  std::map<Id, NodeSet>& poll = pages.votes[{slot, ballot}];
  if (poll.size() == 1 && !poll.contains(id)) {
    record_.count(Tally::collisions);
    if (!fast) record_.fail("agreement", "a classic ballot has votes for two entries in slot {}", slot.value);
  }
  NodeSet& voters = poll[id];
  voters.add(voter.id);
  if (fast ? voters.size() >= fast_quorum(cluster).value() : Quorums(cluster).is_q2(voters))
    choose(pages, slot, id, voter);
}

void Ledger::on_applied(Pages& pages, Slot slot, const Entry& entry, const Member& witness) {
  choose(pages, slot, entry.id, witness);
  if (!pages.applied.insert(slot).second) return;
  const Era& era = pages.era;
  if (pages.applied.size() == 1) {
    if (era.from != (begun_.empty() ? Epoch{} : begun_.back().epoch))
      record_.fail("epochs", "the log has forked: it is also in use in epoch {}", era.epoch().value);
    if (era.epoch() != Epoch(1)) record_.count(era.began_blank() ? Tally::late_beginnings : Tally::moves);
    begun_.push_back(Shelf::of(era));
  }
  const Command command = entry.command();
  fleet_.narrate("{} applies slot {} of epoch {}: {} {}", witness.name, slot.value, era.epoch().value,
                 command_names.at(command.index()), to_hex(std::span(entry.id).first(3)));
  record_.count(Tally::slots);
  std::visit(Overloaded{
                 [&](const Dealt& dealt) { dealings_.insert(origin_of(dealt.tenant, docket_of(command).value())); },
                 [&](const Fold& fold) { record_.count(Tally::folds, fold.integers.size()); },
                 [&](const Finish&) { record_.count(Tally::evaluations); },
                 [&](const Abandon&) { record_.count(Tally::abandoned); },
                 [&](const Resume&) { record_.count(Tally::moves_given_up); },
                 [&](const Sweep& sweep) { record_.count(sweep.purges ? Tally::purges : Tally::sweeps); },
                 [](const auto&) {},
             },
             command);
}

void Ledger::watch(const Machine& machine) {
  const Holder* holder = machine.holder();
  if (holder == nullptr) return;
  const Era& era = *machine.era();
  const Member& member = era.charter.cluster.member(machine.member.id);
  for (const auto& [id, deposit] : holder->deposits()) {
    NodeSet& depositors = depositors_[{era.epoch(), id}];
    if (!depositors.contains(member.id)) check_deposit(era, member, deposit);
    depositors.add(member.id);
  }
  if (holder->hollow()) return;

  Seen& seen = seen_[machine.id];
  const size_t lacking = holder->state().catalog().lacking().size();
  const bool anew = seen.starts != machine.starts || seen.era != Shelf::of(era);
  if (!anew && seen.applied == holder->applied() && seen.lacking == lacking) return;
  if (anew) seen = {machine.starts, Shelf::of(era)};
  Pages& pages = pages_of(era);
  for (Slot slot = seen.applied + 1; slot <= holder->applied(); ++slot) {
    if (const Entry* entry = holder->chosen(slot)) on_applied(pages, slot, *entry, member);
  }
  seen.applied = holder->applied();
  seen.lacking = lacking;
  check_state(pages, member, *holder, seen);
  check_operands(holder->state(), member);
}

void Ledger::check_state(Pages& pages, const Member& member, const Holder& holder, Seen& seen) {
  const Catalog& catalog = holder.state().catalog();
  const Bytes core = encode(holder.state().core());
  uint64_t digest = mix(XXH3_64bits(core.data(), core.size()), catalog.weight());
  size_t found = 0;
  for (const Key& key : keys_) {
    const Record* record = catalog.find(key);
    if (record == nullptr) continue;
    ++found;
    const uint64_t own = digest_of(*record);
    digest = mix(digest, own + load<uint64_t>(key.tag.data()));
    const uint64_t with_shares = mix(own, record->held() ? 1 : 0);
    if (std::exchange(seen.records[key], with_shares) != with_shares) check_record(pages.era, member, key, *record);
  }
  if (found != catalog.size()) record_.fail("tenants", "{} has a record that its tenant never dealt", member.name);
  const auto [state, first] = pages.states.try_emplace(holder.applied(), digest);
  if (!first) record_.count(Tally::keyspaces_compared);
  if (state->second != digest) {
    record_.fail("keyspaces", "{} differs from another node at slot {} of epoch {}", member.name,
                 holder.applied().value, pages.era.epoch().value);
  }
}

void Ledger::check_operands(const State& state, const Member& member) {
  for (const Evaluation& evaluation : state.core().evaluations) {
    std::vector<Version> versions;
    for (const Step& step : evaluation.docket.steps) {
      const Record* record = state.catalog().find({evaluation.origin.owner.tenant, step.tag});
      versions.push_back(record != nullptr && record->kind != Kind::absent ? record->version : Version{});
    }
    if (operands_.try_emplace(evaluation.id, versions).first->second != versions)
      record_.fail("material", "{} has other operands for an evaluation than it first had", member.name);
  }
}

Curve& Ledger::on_deal(TenantId tenant, const Docket& docket, const Id& id, const Member& receiver,
                       const Shares& shares) {
  const Cluster& cluster = fleet_.charters.at(docket.epoch.value - 1).cluster;
  const auto [place, first] = wholes_.try_emplace(id, cluster.threshold);
  for (size_t index = 0; first && index < docket.steps.size(); ++index) keys_.insert({tenant, docket.steps[index].tag});
  const auto member = std::ranges::find(cluster.members, receiver.folder, &Member::folder);
  if (member == cluster.members.end() || !member->votes() || !place->second.add(member->x, Point::of(shares)))
    record_.fail("privacy", "{} was dealt a share that is not its own", receiver.name);
  return place->second;
}

void Ledger::check_deposit(const Era& era, const Member& member, const Deposit& deposit) {
  // Those who work out a fold after its terms are overwritten may differ, and it is then void.
  if (deposit.origin.is_fold()) return;
  record_.count(Tally::shares_checked);
  Curve& curve = wholes_.try_emplace(deposit.entry.id, era.charter.cluster.threshold).first->second;
  if (!curve.add(member.x, Point::of(deposit.shares)))
    record_.fail("shares", "{} has a deposit that is not its own point of the polynomial", member.name);
}

void Ledger::check_record(const Era& era, const Member& member, const Key& key, const Record& record) {
  for_each_part(key, record, [&](const Wanted& part, std::optional<Point> share) {
    check_part(era, member, part, std::move(share));
  });
}

void Ledger::check_part(const Era& era, const Member& member, const Wanted& part, std::optional<Point> share) {
  const Cluster& cluster = era.charter.cluster;
  const auto depositors = depositors_.find({era.epoch(), part.source.id});
  const bool moved = depositors == depositors_.end() && part.source.id == Entry::of(Stop{era.move}).id;
  if (!moved && (depositors == depositors_.end() || !Quorums(cluster).is_q2(depositors->second)))
    return record_.fail("reconstruction", "{} has applied a value that no Q2 has held", member.name);
  if (!share) return;
  record_.count(Tally::shares_checked);
  const Part name{era.epoch(), part.key, part.source.id, part.source.offset, part.bytes != 0};
  const bool fits = wholes_.contains(part.source.id)
                        ? share_at(era.epoch(), part, member.x) == share
                        : parts_.try_emplace(name, cluster.threshold).first->second.add(member.x, std::move(*share));
  if (!fits) record_.fail("shares", "{} has a share that is not its own point of the polynomial", member.name);
}

std::optional<Point> Ledger::share_at(Epoch epoch, const Wanted& wanted, uint8_t x) {
  const Source& source = wanted.source;
  if (const auto whole = wholes_.find(source.id); whole != wholes_.end()) {
    const Point* point = whole->second.at(x);
    if (point == nullptr) return std::nullopt;
    return wanted.bytes != 0 ? point->slice(source.offset, wanted.bytes, 0, 0)
                             : point->slice(0, 0, source.offset, wanted.elements);
  }
  const auto part = parts_.find({epoch, wanted.key, source.id, source.offset, wanted.bytes != 0});
  const Point* point = part != parts_.end() ? part->second.at(x) : nullptr;
  return point != nullptr ? std::optional(*point) : std::nullopt;
}

void Ledger::audit_disks() {
  if (begun_.empty()) return;
  record_.count(Tally::disk_audits);
  Pages& pages = pages_.at(begun_.back());
  const Era& era = pages.era;
  std::map<NodeId, Holder> stored;
  NodeSet excused;
  for (const Member& member : era.charter.cluster.members) {
    const Machine& machine = fleet_.machine(member);
    if (!member.trusted && fleet_.random.chance(0.05) && machine.disk.contains(bytes_of(plaintext_mark)))
      record_.fail("privacy", "{} stores plaintext", member.name);
    if (machine.damaged) excused.add(member.id);
    if (machine.damaged || !member.votes()) continue;
    SeededRandomness random(0);
    sim::SimDisk copy(random);
    copy.copy_from(machine.disk);
    Cabinet cabinet(copy);
    const std::unique_ptr<BlockDevice> shelf = cabinet.shelf(begun_.back().prefix());
    if (std::ranges::none_of(shelf->list(), [](const FileInfo& file) { return file.name.starts_with("log-"); }))
      continue;
    try {
      StoredJournal journal = read_journal(*shelf, era.began_blank(), 0);
      if (journal.damaged)
        record_.fail("durability", "the journal of {} is damaged, by no fault of its disk", member.name);
      for (const auto& [id, deposit] : journal.holder.deposits()) check_deposit(era, member, deposit);
      Seen nothing;
      if (!journal.holder.hollow()) check_state(pages, member, journal.holder, nothing);
      stored.emplace(member.id, std::move(journal.holder));
    } catch (const Error& error) {
      record_.fail("durability", "{} could not start: {}", member.name, error.what());
    }
  }
  check_reconstructible(era, stored, excused);
}

/// Every Q1 has t holders of a value if a Q2 holds it.
void Ledger::check_reconstructible(const Era& era, const std::map<NodeId, Holder>& stored, NodeSet excused) {
  const Holder* foremost = nullptr;
  for (const auto& [voter, holder] : stored) {
    if (!holder.hollow() && (foremost == nullptr || holder.applied() > foremost->applied())) foremost = &holder;
  }
  if (foremost == nullptr) return;
  const Quorums quorums(era.charter.cluster);
  for (const Key& key : keys_) {
    const Record* record = foremost->state().catalog().find(key);
    if (record == nullptr) continue;
    for_each_part(key, *record, [&](const Wanted& part, const std::optional<Point>&) {
      NodeSet holders = excused;
      for (const auto& [voter, holder] : stored) {
        if (holds(holder, part)) holders.add(voter);
      }
      if (!quorums.is_q2(holders))
        record_.fail("reconstruction", "a value of slot {} is on only {} disks", foremost->applied().value,
                     holders.size());
    });
  }
}

}  // namespace sherd::partition::simulated
