#include "tests/simulator/crdt/ledger.hpp"

namespace sherd::crdt::simulated {
namespace {

std::string name_of(const CellKey& key) {
  constexpr auto types = std::to_array({"", "register", "multi-value register", "set", "counter", "bounded counter"});
  return fmt::format("{} {}/{}", types.at(static_cast<size_t>(key.type)), key.tag[0], key.part);
}

bool has(const Store& store, const CellKey& key, const Dot& dot) {
  const Cell* cell = store.find(key);
  return cell != nullptr && cell->seen.covers(dot);
}

}  // namespace

Ledger::Session& Ledger::begin_session(Machine& machine, const SessionKey& key) {
  return sessions_.emplace_back(Session{sessions_.size(), &machine, key});
}

void Ledger::on_started(Machine& machine) {
  views_[machine.id] = {};
  const Store blank;
  const Store& store = machine.store() != nullptr ? *machine.store() : blank;
  if (store.was_damaged() && !machine.damaged)
    record_.fail("durability", "{} finds damage where none is", machine.name);
  if (store.actor() != Actor{} && told_.covers(store.next_dot()))
    record_.fail("ticks", "{} has forgotten tick {}, which a peer has", machine.name, store.next_dot().tick);
  roll_back(machine, store);
  check_cells(machine, store);
  check_heard(machine, store);
}

/// What a crash took is as if it had never come. What a node did before it was damaged stays done, so it counts twice
/// if the node does it again.
void Ledger::roll_back(const Machine& machine, const Store& store) {
  for (Session& session : sessions_) {
    if (session.machine != &machine) continue;
    const Sessions::Session* kept = store.sessions().find(session.key);
    const size_t last = kept != nullptr ? kept->last : 0;
    for (; session.carried_out > last; --session.carried_out) {
      Update& update = session.updates[session.carried_out - 1];
      if (kept == nullptr && machine.damaged) continue;
      if (update.acknowledged)
        record_.fail("durability", "{} has forgotten an update that it acknowledged", machine.name);
      update.status.reset();
      record_.count(Feat::rolled_back);
    }
  }
  const Dot last{store.actor(), store.heard().of(store.actor())};
  for (auto& [key, history] : histories_) history.roll_back(last);
  dots_.erase(dots_.upper_bound(last), dots_.upper_bound({last.actor, UINT64_MAX}));
}

void Ledger::watch(Machine& machine) {
  const Store* store = machine.store();
  if (store == nullptr) return;
  note_updates(machine, *store);
  check_cells(machine, *store);
  check_heard(machine, *store);
  if (std::exchange(views_[machine.id].unsure, store->is_unsure()) && !store->is_unsure()) {
    fleet_.narrate("{} is sure again", machine.name);
    record_.count(Feat::sure_again);
  }
}

void Ledger::note_updates(Machine& machine, const Store& store) {
  View& view = views_[machine.id];
  for (Session& session : sessions_) {
    const Sessions::Session* kept = session.machine == &machine && session.carried_out < session.updates.size()
                                        ? store.sessions().find(session.key)
                                        : nullptr;
    for (; kept != nullptr && session.carried_out < kept->last; ++session.carried_out) {
      Update& update = session.updates.at(session.carried_out);
      if (update.status) return record_.fail("once", "{} has carried out an update twice", machine.name);
      update.status = kept->statuses.at(kept->statuses.size() - (kept->last - session.carried_out));
      if (!update.changed_the_cell()) continue;
      const Cell* cell = store.find(update.key);
      update.before = view.seen[update.key];
      update.dot = {store.actor(), cell != nullptr ? cell->seen.of(store.actor()) : 0};
      update.time = machine.unix_milliseconds(fleet_.now());
      if (update.before.covers(update.dot))
        return record_.fail("model", "an update has left no trace in {} at {}", name_of(update.key), machine.name);
      histories_[update.key].add(update);
      dots_[update.dot] = update.key;
    }
  }
}

void Ledger::check_cells(const Machine& machine, const Store& store) {
  View& view = views_[machine.id];
  for (const auto& [key, kept] : store.cells()) {
    const Cell& cell = kept.cell;
    if (key.tag == tag_of_modulus || view.seen[key] == cell.seen) continue;
    const Horizon before = std::exchange(view.seen[key], cell.seen);
    History& history = histories_[key];
    for (const Dot& dot : cell.seen.latest) {
      if (before.covers(dot)) continue;
      if (dot.actor != store.actor()) {
        told_.raise(dot);
      } else if (key.type == Type::bounded && machine.heard != nullptr &&
                 machine.heard->holder_of(machine.member.folder) == nullptr && dots_.emplace(dot, key).second) {
        history.add_hand_over(dot);
        record_.count(Feat::hand_over);
      }
    }
    record_.count(Feat::cell_checked);
    if (key.type == Type::multi_value && cell.members.size() > 1) record_.count(Feat::siblings);
    if (const std::string difference = history.find_difference(key.type, cell); !difference.empty())
      record_.fail("model", "{} at {}: {}", name_of(key), machine.name, difference);
    if (key.type != Type::bounded || !fleet_.plan.keeps_bounds()) continue;
    if (const std::string overdraft = History::find_overdraft(cell); !overdraft.empty())
      record_.fail("bound", "{} at {}: {}", name_of(key), machine.name, overdraft);
  }
}

void Ledger::check_heard(const Machine& machine, const Store& store) {
  Horizon& checked = views_[machine.id].heard;
  for (const Dot& end : store.heard().latest) {
    if (checked.covers(end)) continue;
    for (auto each = dots_.upper_bound({end.actor, checked.of(end.actor)}); each != dots_.end() && each->first <= end;
         ++each) {
      if (has(store, each->second, each->first)) continue;
      record_.fail("gap", "{} has heard an actor up to tick {}, and lacks tick {} of {}", machine.name, end.tick,
                   each->first.tick, name_of(each->second));
    }
    checked.raise(end);
  }
}

void Ledger::on_answered(Update& update, Status status) {
  update.acknowledged = true;
  if (update.status != status)
    record_.fail("replies", "an update of {} is answered with what was not done", name_of(update.key));
}

std::string Ledger::find_lost(const Machine& machine) const {
  for (const Session& session : sessions_) {
    const Machine& origin = *session.machine;
    // Members that have restarted cannot tell a trusted node that has left from a fenced one.
    const bool may_be_shut_out = origin.member.trusted && !fleet_.fences.empty() && !fleet_.is_member(origin);
    if (origin.damaged || may_be_shut_out) continue;
    for (const Update& update : session.updates) {
      if (!update.acknowledged || !update.changed_the_cell()) continue;
      if (machine.store() == nullptr || !has(*machine.store(), update.key, update.dot))
        return fmt::format("{} lacks an update of {} that {} acknowledged", machine.name, name_of(update.key),
                           origin.name);
    }
  }
  return {};
}

}  // namespace sherd::crdt::simulated
