#include "protocol/crdt/store.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd::crdt {
namespace {

using Haste = Journal::Haste;

bool has_members(Type type) { return type == Type::set || type == Type::multi_value; }

bool well_formed(const KeyedDelta& each) {
  const CellKey& key = each.key;
  return key.type >= Type::last_writer && key.type <= Type::bounded &&
         key.part < (key.type == Type::set ? cells_of_a_set : 1) && each.delta.well_formed();
}

}  // namespace

ClusterId mesh_id_of(const ClusterId& cluster) {
  ClusterId id = cluster;
  for (uint8_t& byte : id) byte = ~byte;
  return id;
}

const Cell* Store::find(const CellKey& key) const {
  const auto found = cells_.find(key);
  return found != cells_.end() ? &found->second.cell : nullptr;
}

template <typename Change>
void Store::change(const CellKey& key, Change change) {
  const auto place = cells_.try_emplace(key).first;
  Kept& kept = place->second;
  const Horizon before = kept.cell.seen;
  change(kept.cell);
  weight_ -= std::exchange(kept.weight, kept.cell.weight());
  weight_ += kept.weight;
  for (const Dot& dot : kept.cell.seen.latest) {
    const uint64_t earlier = before.of(dot.actor);
    if (earlier == dot.tick) continue;
    Trail& trail = trails_[dot.actor];
    const auto [first, end] = trail.equal_range(earlier);
    if (const auto old = std::find_if(first, end, [&](const auto& each) { return each.second == place; }); old != end)
      trail.erase(old);
    trail.emplace_hint(trail.end(), dot.tick, place);
    if (dot.actor == actor()) heard_.raise(dot);
  }
}

void Store::take(Note note) {
  std::visit(Overloaded{
                 [&](const Born& born) {
                   if (std::exchange(born_, born).actor == born.actor) return;
                   heard_ = {};
                   sessions_.clear();
                 },
                 [&](Edited& edited) {
                   const Cell* cell = has_members(edited.key.type) ? find(edited.key) : nullptr;
                   if (has_members(edited.key.type) && (cell != nullptr ? cell->seen.height() : 0) != edited.before)
                     return;
                   change(edited.key, [&](Cell& each) { crdt::apply(each, std::move(edited.edit)); });
                 },
                 [&](const Heard& heard) { heard_.raise(heard.through); },
                 [&](const Progress& progress) { sessions_.take(progress); },
                 [&](const Forgotten& forgotten) { sessions_.forget(forgotten.session); },
                 [&](const SnapshotBegin&) { snapshot_is_whole_ = true; },
                 [&](Whole& whole) { change(whole.key, [&](Cell& cell) { cell = std::move(whole.cell); }); },
                 [&](const SnapshotEnd&) { damaged_ &= !snapshot_is_whole_; },
             },
             note);
}

void Store::take_loss() {
  damaged_ = true;
  snapshot_is_whole_ = false;
}

void Store::attach(Journal& journal, Actor fresh) {
  journal_ = &journal;
  needs_checkpoint_ = damaged_;
  if (damaged_ || actor() == Actor{}) commit(Born{fresh, damaged_}, Haste::urgent);
}

void Store::commit(Note note, Haste haste) {
  const uint64_t mark = journal_->write(note, haste);
  if (haste == Haste::urgent) own_mark_ = mark;
  take(std::move(note));
}

void Store::update(const CellKey& key, Edit edit) {
  const Cell* cell = find(key);
  edit.added.seen.raise(next_dot());
  if (!edit.removed.empty()) edit.added.removals.raise(next_dot());
  commit(Edited{key, cell != nullptr ? cell->seen.height() : 0, std::move(edit)}, Haste::urgent);
}

void Store::record(Progress progress) { commit(std::move(progress), Haste::urgent); }

bool Store::begin_session(const SessionKey& key) {
  if (sessions_.find(key) != nullptr) return false;
  if (const std::optional<SessionKey> oldest = sessions_.in_the_way_of(key.tenant))
    commit(Forgotten{*oldest}, Haste::urgent);
  record({key});
  return true;
}

bool Store::merge(Deltas deltas) {
  if (!std::ranges::all_of(deltas.cells, well_formed)) return false;
  static const Cell blank;
  for (KeyedDelta& each : deltas.cells) {
    const Cell* found = find(each.key);
    const Cell& cell = found != nullptr ? *found : blank;
    if (std::optional<Edit> edit = edit_for(cell, std::move(each.delta)))
      commit(Edited{each.key, cell.seen.height(), std::move(*edit)}, Haste::lazy);
  }
  if (const Dot through{deltas.origin, deltas.through}; !heard_.covers(through) && through.actor != actor())
    commit(Heard{through}, Haste::lazy);
  return true;
}

void Store::become_sure() { commit(Born{actor(), false}, Haste::urgent); }

void Store::begin_checkpoint() {
  needs_checkpoint_ = false;
  saved_through_.reset();
  journal_->write(Note{SnapshotBegin{}}, Haste::lazy);
  journal_->write(Note{born_}, Haste::lazy);
  for (const Dot& through : heard_.latest) journal_->write(Note{Heard{through}}, Haste::lazy);
  for (Progress& progress : sessions_.all()) journal_->write(Note{std::move(progress)}, Haste::lazy);
}

bool Store::continue_checkpoint(size_t bytes) {
  auto next = saved_through_ ? cells_.upper_bound(*saved_through_) : cells_.begin();
  for (size_t taken = 0; next != cells_.end() && taken < bytes; ++next) {
    journal_->write(Note{Whole{next->first, next->second.cell}}, Haste::urgent);
    taken += next->second.weight;
    saved_through_ = next->first;
  }
  if (next != cells_.end()) return true;
  journal_->write(Note{SnapshotEnd{}}, Haste::urgent);
  return false;
}

}  // namespace sherd::crdt
