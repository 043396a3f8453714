#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

void Draft::put(std::string_view key, std::string_view value) {
  change_.add(PutString{.key = bytes_of(key), .value = bytes_of(value)});
  undo_.push_back(keyspace_->write(key, value, &overwritten_));
}

bool Draft::erase(std::string_view key) {
  Item::Owner before = keyspace_->erase(key);
  if (!before) return false;
  change_.add(EraseKey{.key = bytes_of(key)});
  undo_.push_back({std::move(before), nullptr});
  return true;
}

void Draft::roll_back() {
  for (; !undo_.empty(); undo_.pop_back()) {
    Keyspace::Written& last = undo_.back();
    if (last.in_place) {
      const size_t start = overwritten_.size() - last.after->value().size();
      const bool restored = keyspace_->write(last.after->key(), text_of(overwritten_.view().subspan(start))).in_place;
      SHERD_ASSERT(restored);
      overwritten_.resize(start);
      continue;
    }
    const Item::Owner removed =
        last.before ? keyspace_->put(std::move(last.before)) : keyspace_->erase(last.after->key());
    SHERD_ASSERT(removed.get() == last.after);
  }
  change_ = {};
}

}  // namespace sherd::sidecar
