#include "sidecar/state_cursor.hpp"

#include "sidecar/extent_reader.hpp"

namespace sherd::sidecar {

StateCursor::StateCursor(const CopySource& source)
    : keyspace_(source.state.keyspace), source_(source), number_(keyspace_.next_copy()) {
  keyspace_.report_moves_to(&keys_);
}

StateCursor::~StateCursor() { keyspace_.stop_reporting_to(&keys_); }

void StateCursor::copy(ChangeWriter& change, size_t step) {
  if (!stalled_) change.reserve(step + step / 8);
  if (!started_) start(change);
  for (stalled_ = false; !done() && !stalled_ && change.size() < step;) {
    if (!outcomes_.empty()) {
      copy_outcome(change, step);
    } else if (!keys_.empty()) {
      copy_key(change, step);
    } else if (!scanned()) {
      scan(change, step);
    } else {
      copy_extent(change);
    }
  }
}

void StateCursor::start(ChangeWriter& change) {
  started_ = true;
  const SessionTable table = source_.sessions.table();
  for (const SessionTable::Row& row : table.rows) {
    for (const auto& [sequence, outcome] : source_.sessions.find(row.number)->outcomes) {
      outcomes_.emplace_back(row.number, sequence);
    }
  }
  change.add(table);
  const Collection* live = live_extents(keyspace_);
  if (live != nullptr && source_.extents != nullptr) last_extent_ = live->at(live->size() - 1).label();
}

void StateCursor::copy_outcome(ChangeWriter& change, size_t step) {
  const auto [number, sequence] = outcomes_.back();
  // An outcome never changes, but it may have been forgotten.
  if (const Outcome* outcome = source_.sessions.find(number, sequence)) {
    change.add(CopyOutcome{number, sequence, outcome->executed, next_range(outcome->replies.view(), step)});
  } else {
    offset_ = 0;
  }
  if (offset_ == 0) outcomes_.pop_back();
}

void StateCursor::scan(ChangeWriter& change, size_t step) {
  if (std::exchange(at_end_, false)) {
    ++database_;
    copied_bytes_ = 0;
    return;
  }
  met_.clear();
  place_ = keyspace_[database_].scan(place_, met_);
  at_end_ = place_ == 0;
  for (const Item* item : met_) {
    if (change.size() < step && item->type() == Type::string && item->value().size() <= step) {
      copy_string(change, step, database_, *item);
    } else {
      keys_.push_back({database_, std::string(item->key())});
    }
  }
}

void StateCursor::copy_key(ChangeWriter& change, size_t step) {
  const auto& [database, key] = keys_[current_];
  if (const Item* item = keyspace_[database].find(key)) {
    const bool whole = item->type() == Type::string ? copy_string(change, step, database, *item)
                                                    : copy_elements(change, step, database, *item);
    if (!whole) return;
  }
  offset_ = 0;
  if (++current_ != keys_.size()) return;
  keys_.clear();
  current_ = 0;
}

bool StateCursor::copy_string(ChangeWriter& change, size_t step, DatabaseId database, const Item& item) {
  // It may have been replaced by a shorter one, which needs no copy.
  if (offset_ != 0 && offset_ >= item.value().size()) return true;
  // Every range repeats the key, which must not outweigh it.
  const Range range = next_range(bytes_of(item.value()), std::max(step, item.key().size()));
  change.add(CopyString{database, bytes_of(item.key()), range});
  copied_bytes_ += range.bytes.size();
  if (offset_ != 0) return false;
  copied_bytes_ += item.key().size() + Database::item_overhead_bytes;
  if (item.expires_at() != no_expiry) change.add(SetExpiry{database, bytes_of(item.key()), item.expires_at()});
  return true;
}

bool StateCursor::copy_elements(ChangeWriter& change, size_t step, DatabaseId database, const Item& item) {
  Collection::CopyMark& mark = item.collection().copy_mark;
  if (mark.copy != number_) mark = {number_};
  if (mark.done) return true;
  change.choose(database, item.key(), item.type());
  const size_t start = change.size();
  std::string_view last;
  mark.done = item.collection().scan_after(mark.name, [&](const Element& element) {
    last = element.name;
    change.add(PutElement{bytes_of(element.name), bytes_of(element.value)});
    copied_bytes_ += element.name.size() + element.value.size() + Collection::element_overhead_bytes;
    return change.size() < std::max(step, start + item.key().size());
  });
  mark.name = mark.done ? std::nullopt : std::optional(std::string(last));
  // Last, because the part that a rebuilding node has may empty meanwhile, and its expiry would go with it.
  if (mark.done && item.expires_at() != no_expiry) {
    change.add(SetExpiry{database, bytes_of(item.key()), item.expires_at()});
  }
  return mark.done;
}

std::optional<Element> StateCursor::next_extent() const {
  const Collection* live = next_extent_ <= last_extent_ ? live_extents(keyspace_) : nullptr;
  if (live == nullptr) return std::nullopt;
  std::optional<Element> next;
  live->scan(next_extent_, [&](const Element& extent) { return next = extent, false; });
  return next && next->label() <= last_extent_ ? next : std::nullopt;
}

void StateCursor::copy_extent(ChangeWriter& change) {
  const ExtentId id = next_extent()->label();
  if (const Bytes* bytes = source_.extents->find(id)) {
    change.add(PutExtent{id, bytes->view()});
    copied_bytes_ += bytes->size();
    next_extent_ = id + 1;
    return;
  }
  stalled_ = true;
  if (std::exchange(asked_for_, id) == id && source_.extents->is_under_way(id)) return;
  std::vector<ExtentId> ahead;
  size_t bytes = 0;
  live_extents(keyspace_)->scan(id, [&](const Element& extent) {
    if (extent.label() <= last_extent_) ahead.push_back(extent.label());
    bytes += Word::number_in(extent.value);
    return extent.label() < last_extent_ && bytes < ExtentReader::read_ahead_bytes &&
           ahead.size() < ExtentReader::read_ahead_extents;
  });
  source_.extents->ask(ahead);
}

Range StateCursor::next_range(ByteView whole, size_t most) {
  const Range range{static_cast<uint32_t>(whole.size()), static_cast<uint32_t>(offset_),
                    whole.subspan(offset_, std::min(most, whole.size() - offset_))};
  offset_ += range.bytes.size();
  if (offset_ == whole.size()) offset_ = 0;
  return range;
}

size_t StateCursor::bytes_left() const {
  size_t bytes = source_.state.extents.bytes();
  for (DatabaseId database = database_; database < database_count; ++database) {
    bytes += keyspace_[database].memory_bytes();
  }
  return bytes - std::min(bytes, copied_bytes_) + (started_ && outcomes_.empty() ? 0 : source_.sessions.memory_bytes());
}

}  // namespace sherd::sidecar
