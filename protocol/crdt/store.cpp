#include "protocol/crdt/store.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd::crdt {
namespace {

using Haste = Journal::Haste;

uint64_t fingerprint_of(const Cell* cell) {
  uint64_t sum = 0;
  for (const Dot& dot : cell != nullptr ? std::span(cell->seen.latest) : std::span<const Dot>())
    sum += dot.actor.value * dot.tick;
  return sum;
}

/// The part of an edit that is valid on any state. A register's value and a counter's row each stand for all that their
/// actor did to the cell before. A member does not, and a bounded counter's row may rest on another's.
std::optional<Edit> salvage(Type type, Edit edit) {
  if (type != Type::last_writer && type != Type::counter) return std::nullopt;
  Cell whole{.stamped = std::move(edit.added.stamped), .rows = std::move(edit.added.rows)};
  if (whole.stamped) whole.seen.raise(whole.stamped->dot);
  for (const Row& row : whole.rows) whole.seen.raise(row.dot);
  return whole.seen.latest.empty() ? std::nullopt : std::optional(Edit{std::move(whole)});
}

/// Rights that a crash took back could have been promised to a dealer, or spent by a peer that heard of them from here.
Haste haste_of_merging(Type type) { return type == Type::bounded ? Haste::urgent : Haste::lazy; }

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
    if (!trail.cells.empty() && dot.tick <= trail.end()) ++trail.backfills;
    const auto [first, end] = trail.cells.equal_range(earlier);
    if (const auto old = std::find_if(first, end, [&](const auto& each) { return each.second == place; }); old != end)
      trail.cells.erase(old);
    trail.cells.emplace_hint(trail.cells.end(), dot.tick, place);
    if (dot.actor == actor()) heard_.raise(dot);
  }
}

/// A journal that starts at a snapshot has edits of cells that the snapshot has yet to give. Its end makes up for
/// those.
void Store::take_edit(Edited edited) {
  const bool follows = fingerprint_of(find(edited.key)) == edited.before;
  damaged_ |= !follows;
  std::optional<Edit> edit = follows ? std::move(edited.edit) : salvage(edited.key.type, std::move(edited.edit));
  if (edit) change(edited.key, [&](Cell& cell) { crdt::apply(cell, std::move(*edit)); });
}

void Store::take(Note note) {
  std::visit(Overloaded{
                 [&](const Born& born) {
                   if (std::exchange(born_, born).actor == born.actor) return;
                   heard_ = {};
                   sessions_ = {};
                 },
                 [&](Edited& edited) { take_edit(std::move(edited)); },
                 [&](const Heard& heard) { heard_.raise(heard.through); },
                 [&](const Progress& progress) { sessions_.take(progress); },
                 [&](const Forgotten& forgotten) { sessions_.forget(forgotten.session); },
                 [&](const SnapshotBegin&) {
                   snapshot_is_whole_ = true;
                   sessions_ = {};
                 },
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
  edit.added.seen.raise(next_dot());
  if (!edit.removed.empty()) edit.added.removals.raise(next_dot());
  commit(Edited{key, fingerprint_of(find(key)), std::move(edit)}, Haste::urgent);
}

void Store::record(Progress progress) { commit(std::move(progress), Haste::urgent); }

bool Store::open_session(const SessionKey& key, bool resumes) {
  if (sessions_.find(key) != nullptr) return true;
  if (resumes) return false;
  if (const std::optional<SessionKey> oldest = sessions_.in_the_way_of(key.tenant))
    commit(Forgotten{*oldest}, Haste::urgent);
  record({key});
  return true;
}

bool Store::merge(Deltas deltas) {
  const auto is_sound = [&](const KeyedDelta& each) {
    return well_formed(each) && !each.delta.news.seen.covers(next_dot());
  };
  if (!std::ranges::all_of(deltas.cells, is_sound)) return false;
  static const Cell blank;
  for (KeyedDelta& each : deltas.cells) {
    const Cell* found = find(each.key);
    const Cell& cell = found != nullptr ? *found : blank;
    if (std::optional<Edit> edit = edit_for(cell, std::move(each.delta)))
      commit(Edited{each.key, fingerprint_of(found), std::move(*edit)}, haste_of_merging(each.key.type));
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
