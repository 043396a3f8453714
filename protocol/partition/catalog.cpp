#include "protocol/partition/catalog.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace sherd::partition {

size_t Catalog::Hash::operator()(const Key& key) const noexcept {
  const auto mix = [](uint64_t left, uint64_t right) {
    const Wide product = Wide{left} * right;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  constexpr uint64_t odd = 0x9e3779b97f4a7c15;
  const uint64_t tag = mix(load<uint64_t>(key.tag.data()) ^ salt ^ odd, load<uint64_t>(&key.tag[8]) ^ ~(salt * odd));
  return mix(tag ^ key.tenant.value, odd);
}

const Record* Catalog::find(const Key& key) const {
  const Shard* shard = shards_.empty() ? nullptr : shards_[shard_of(key)].get();
  if (shard == nullptr) return nullptr;
  const auto found = shard->find(key);
  return found == shard->end() ? nullptr : &found->second;
}

Record* Catalog::find_mutable(const Key& key) { return const_cast<Record*>(find(key)); }

Record& Catalog::withdraw(const Key& key, bool keeps_version) {
  shards_.resize(shard_count);
  const size_t index = shard_of(key);
  if (!shards_[index]) shards_[index] = std::make_unique<Shard>(0, hash_);
  const auto [place, added] = shards_[index]->try_emplace(key);
  Record& record = place->second;
  if (added) {
    ++size_;
    return record;
  }
  std::erase_if(cursors_, [&](const std::weak_ptr<Cursor>& held) {
    const std::shared_ptr<Cursor> cursor = held.lock();
    if (!cursor) return true;
    const bool to_come =
        index >= cursor->next_shard_ && record.version > cursor->after_ && record.version <= cursor->through_;
    if (!to_come || cursor->taken_.contains(key)) return false;
    cursor->ready_.push_back({key, record});
    if (keeps_version) cursor->taken_.insert(key);
    return false;
  });
  weight_ -= record.weight();
  if (record.kind == Kind::absent) tombstones_.erase(key);
  if (record.terms.size() >= crowded_terms) crowded_.erase(key);
  if (!lacking_.empty()) lacking_.erase(key);
  return record;
}

void Catalog::enter(const Key& key, const Record& record, bool held) {
  weight_ += record.weight();
  if (record.kind == Kind::absent) tombstones_.insert(key);
  if (record.terms.size() >= crowded_terms) crowded_.insert(key);
  if (!held) lacking_.insert(key);
}

void Catalog::append(const Key& key, Version version, const Term& term) {
  const bool held = term.share && !lacking_.contains(key);
  Record& record = withdraw(key, false);
  record.version = version;
  record.terms.push_back(term);
  enter(key, record, held);
}

void Catalog::put(Listed listed) {
  change(listed.key, [&](Record& record) { record = std::move(listed.record); });
}

void Catalog::purge_tombstones() {
  for (const Key& key : std::exchange(tombstones_, {})) {
    withdraw(key, false);
    shards_[shard_of(key)]->erase(key);
    --size_;
  }
}

bool Catalog::mend(const Key& key, const Source& source, Share body) {
  Record* record = find_mutable(key);
  if (record == nullptr || record->body.held() || record->body.source != source ||
      record->body.bytes != body.bytes.size())
    return false;
  record->body.share = std::move(body);
  if (record->held()) lacking_.erase(key);
  return true;
}

bool Catalog::mend(const Key& key, const Source& source, Element element) {
  Record* record = find_mutable(key);
  if (record == nullptr) return false;
  const auto term = std::ranges::find(record->terms, source, &Term::source);
  if (term == record->terms.end() || term->share) return false;
  term->share = element;
  if (record->held()) lacking_.erase(key);
  return true;
}

std::shared_ptr<Catalog::Cursor> Catalog::open_cursor(Version latest, Version after) {
  auto cursor = std::make_shared<Cursor>();
  cursor->after_ = after;
  cursor->through_ = latest;
  std::erase_if(cursors_, [](const std::weak_ptr<Cursor>& held) { return held.expired(); });
  cursors_.push_back(cursor);
  return cursor;
}

bool Catalog::has_opened(const std::shared_ptr<Cursor>& cursor) const {
  return std::ranges::any_of(cursors_, [&](const std::weak_ptr<Cursor>& held) { return held.lock() == cursor; });
}

std::vector<Listed> Catalog::read(Cursor& cursor, size_t bytes) const {
  std::vector<Listed> records;
  for (size_t taken = 0; taken < bytes;) {
    if (!cursor.ready_.empty()) {
      taken += cursor.ready_.front().record.weight();
      records.push_back(std::move(cursor.ready_.front()));
      cursor.ready_.pop_front();
      continue;
    }
    if (cursor.next_shard_ >= shards_.size()) break;
    const Shard* shard = shards_[cursor.next_shard_++].get();
    if (shard == nullptr) continue;
    for (const auto& [key, record] : *shard) {
      if (record.version > cursor.after_ && record.version <= cursor.through_ && !cursor.taken_.contains(key))
        cursor.ready_.push_back({key, record});
    }
  }
  return records;
}

}  // namespace sherd::partition
