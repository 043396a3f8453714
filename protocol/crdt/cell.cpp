#include "protocol/crdt/cell.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace sherd::crdt {
namespace {

constexpr size_t cell_overhead = 384;
constexpr size_t item_overhead = 96;

Actor actor_of(const Row& row) { return row.dot.actor; }

bool wins(const Stamped& challenger, const std::optional<Stamped>& holder) {
  return !holder || std::tie(challenger.time, challenger.dot) > std::tie(holder->time, holder->dot);
}

bool is_later(const Row& row, const std::vector<Row>& rows) {
  const auto place = std::ranges::lower_bound(rows, row.dot.actor, {}, actor_of);
  return place == rows.end() || place->dot.actor != row.dot.actor || place->dot < row.dot;
}

template <typename Items, typename Projection>
bool rises(const Items& items, Projection projection) {
  return std::ranges::adjacent_find(items, std::greater_equal(), projection) == items.end();
}

/// A slice would keep the whole message in memory.
void detach(Bytes& bytes) { bytes = Bytes::copy_of(bytes.view()); }

}  // namespace

Holder holder_of(const FolderId& folder) { return Holder(load<uint64_t>(folder.data())); }

size_t Cell::weight() const {
  size_t bytes = cell_overhead + seen.latest.size() * item_overhead + (stamped ? stamped->value.size() : 0);
  for (const Member& member : members) bytes += item_overhead + member.value.size();
  for (const Row& row : rows) {
    for (const Credit& credit : row.credits) bytes += item_overhead + credit.amount.size();
  }
  return bytes;
}

bool Delta::well_formed() const {
  const auto is_seen = [this](const Dot& dot) { return dot.tick != 0 && news.seen.covers(dot); };
  return news.seen.well_formed() && news.removals.well_formed() && news.seen.covers(news.removals) &&
         !news.seen.latest.empty() && (!news.stamped || is_seen(news.stamped->dot)) &&
         rises(news.members, &Member::dot) && std::ranges::all_of(news.members, is_seen, &Member::dot) &&
         rises(news.rows, actor_of) && std::ranges::all_of(news.rows, is_seen, &Row::dot) &&
         (!kept || rises(*kept, std::identity()));
}

Delta delta_of(const Cell& cell, const Horizon& known) {
  Delta delta{{cell.seen, cell.removals}};
  const auto is_news = [&](const Dot& dot) { return !known.covers(dot); };
  if (cell.stamped && is_news(cell.stamped->dot)) delta.news.stamped = cell.stamped;
  std::ranges::copy_if(cell.members, std::back_inserter(delta.news.members), is_news, &Member::dot);
  std::ranges::copy_if(cell.rows, std::back_inserter(delta.news.rows), is_news, &Row::dot);
  if (!known.covers(cell.removals))
    std::ranges::transform(cell.members, std::back_inserter(delta.kept.emplace()), &Member::dot);
  return delta;
}

std::optional<Edit> edit_for(const Cell& cell, Delta delta) {
  Edit edit{std::move(delta.news)};
  Cell& added = edit.added;
  if (added.stamped && !wins(*added.stamped, cell.stamped)) added.stamped.reset();
  std::erase_if(added.rows, [&](const Row& row) { return !is_later(row, cell.rows); });
  // A member that one side has seen and does not have was removed there. One that it has not seen was added meanwhile.
  std::erase_if(added.members, [&](const Member& member) { return cell.seen.covers(member.dot); });
  for (const Member& member : delta.kept ? std::span(cell.members) : std::span<const Member>()) {
    if (added.seen.covers(member.dot) && !std::ranges::binary_search(*delta.kept, member.dot))
      edit.removed.push_back(member.dot);
  }
  const bool changes = !cell.seen.covers(added.seen) || added.stamped || !added.rows.empty() || !edit.removed.empty();
  return changes ? std::optional(std::move(edit)) : std::nullopt;
}

void apply(Cell& cell, Edit edit) {
  Cell& added = edit.added;
  cell.seen.raise(added.seen);
  cell.removals.raise(added.removals);
  if (added.stamped && wins(*added.stamped, cell.stamped)) {
    cell.stamped = std::move(added.stamped);
    detach(cell.stamped->value);
  }
  for (Row& row : added.rows) {
    if (!is_later(row, cell.rows)) continue;
    for (Credit& credit : row.credits) detach(credit.amount);
    auto place = std::ranges::lower_bound(cell.rows, row.dot.actor, {}, actor_of);
    if (place == cell.rows.end() || place->dot.actor != row.dot.actor) place = cell.rows.emplace(place);
    *place = std::move(row);
  }
  if (!edit.removed.empty()) {
    std::erase_if(cell.members,
                  [&](const Member& member) { return std::ranges::binary_search(edit.removed, member.dot); });
    if (cell.members.size() < cell.members.capacity() / 4) cell.members.shrink_to_fit();
  }
  const auto old = static_cast<ptrdiff_t>(cell.members.size());
  for (Member& member : added.members) detach(cell.members.emplace_back(std::move(member)).value);
  std::ranges::inplace_merge(cell.members, cell.members.begin() + old, {}, &Member::dot);
}

}  // namespace sherd::crdt
