#include "sidecar/state_cursor.hpp"

namespace sherd::sidecar {

void StateCursor::copy(ChangeWriter& change, size_t step) {
  change.reserve(step + step / 8);
  if (!started_) start(change);
  while (!done() && change.size() < step) {
    if (!outcomes_.empty()) {
      copy_outcome(change, step);
    } else if (!keys_.empty()) {
      copy_key(change, step);
    } else {
      scan(change, step);
    }
  }
}

void StateCursor::scan(ChangeWriter& change, size_t step) {
  if (Keyspace::shard_at(place_) == next_shard_) shard_bytes_left_ = keyspace_.memory_bytes_in(next_shard_++);
  met_.clear();
  place_ = keyspace_.scan(place_, met_);
  scanned_ = place_ == 0;
  for (const Item* item : met_) {
    const std::string_view key = item->key();
    if (change.size() >= step || item->value().size() > step) {
      keys_.emplace_back(key);
      continue;
    }
    change.add(CopyString{.key = bytes_of(key), .value = next_range(bytes_of(item->value()), step)});
    shard_bytes_left_ -= std::min(shard_bytes_left_, key.size() + item->value().size() + Keyspace::item_overhead_bytes);
  }
}

void StateCursor::start(ChangeWriter& change) {
  started_ = true;
  const SessionTable table = sessions_.table();
  for (const SessionTable::Row& row : table.rows) {
    for (const auto& [sequence, outcome] : sessions_.find(row.number)->outcomes) {
      outcomes_.emplace_back(row.number, sequence);
    }
  }
  change.add(table);
}

void StateCursor::copy_outcome(ChangeWriter& change, size_t step) {
  const auto [number, sequence] = outcomes_.back();
  // An outcome never changes, but it may have been forgotten.
  if (const Outcome* outcome = sessions_.find(number, sequence)) {
    change.add(CopyOutcome{number, sequence, outcome->executed, next_range(outcome->replies.view(), step)});
  } else {
    offset_ = 0;
  }
  if (offset_ == 0) outcomes_.pop_back();
}

void StateCursor::copy_key(ChangeWriter& change, size_t step) {
  const std::string& key = keys_.back();
  if (offset_ == 0) keyspace_.watch(key);
  if (const Item* item = keyspace_.watched()) {
    // Every range repeats the key, which must not outweigh it.
    const Range range = next_range(bytes_of(item->value()), std::max(step, key.size()));
    change.add(CopyString{.key = bytes_of(key), .value = range});
    const size_t overhead = offset_ == 0 ? key.size() + Keyspace::item_overhead_bytes : 0;
    shard_bytes_left_ -= std::min(shard_bytes_left_, range.bytes.size() + overhead);
  } else {
    offset_ = 0;
  }
  if (offset_ == 0) keys_.pop_back();
}

Range StateCursor::next_range(ByteView whole, size_t most) {
  const Range range{static_cast<uint32_t>(whole.size()), static_cast<uint32_t>(offset_),
                    whole.subspan(offset_, std::min(most, whole.size() - offset_))};
  offset_ += range.bytes.size();
  if (offset_ == whole.size()) offset_ = 0;
  return range;
}

size_t StateCursor::bytes_left() const {
  size_t bytes = shard_bytes_left_ + (started_ && outcomes_.empty() ? 0 : sessions_.memory_bytes());
  for (size_t shard = next_shard_; shard < Keyspace::shard_count; ++shard) bytes += keyspace_.memory_bytes_in(shard);
  return bytes;
}

}  // namespace sherd::sidecar
