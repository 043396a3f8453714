// Keeps a hash table of things that can be worked out again within a size.
#pragma once

#include <cstddef>

namespace sherd::dealer {

/// Before `key` goes in. Keys are uniform, so the entry nearest to its bucket is one at random.
template <typename Table>
void make_room(Table& table, const typename Table::key_type& key, size_t most_entries) {
  if (table.size() < most_entries) return;
  size_t bucket = table.bucket(key);
  while (table.bucket_size(bucket) == 0) bucket = (bucket + 1) % table.bucket_count();
  table.erase(table.find(table.begin(bucket)->first));
}

}  // namespace sherd::dealer
