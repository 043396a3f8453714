// What a database's stream holds. A commit is one or more records, and a snapshot's parts have the same form.
//
// A record only ever sets bytes of pages, so applying it to a page that is already newer does no harm once the later
// records have followed. That is why a snapshot may read each page at a different commit. docs/formats.md has the
// layout.
#pragma once

#include <functional>

#include "base/codec.hpp"

namespace sherd::sqlite {

inline constexpr uint8_t record_version = 1;

/// From 1, as in SQLite.
using PageNumber = uint32_t;

struct RecordHeader {
  /// Names the local copy that wrote it.
  uint64_t author = 0;
  /// Random, and the same in all the records of one commit.
  uint64_t commit = 0;
  /// This is record `index` of `count`. A commit whose last record is missing never happened.
  uint32_t index = 0;
  uint32_t count = 1;
  /// The database after the commit.
  uint32_t page_size = 0;
  uint32_t page_count = 0;
  /// The sum of its pages' hashes. Only the last record has it.
  uint64_t checksum = 0;
  uint64_t unix_ms = 0;

  bool ends_commit() const { return index + 1 == count; }
  static auto fields(auto& self) {
    return std::tie(self.author, self.commit, self.index, self.count, self.page_size, self.page_count, self.checksum,
                    self.unix_ms);
  }
};

/// Its lowest bit is clear.
uint64_t hash_page(PageNumber number, ByteView page);
bool is_page_size(uint32_t size);
uint64_t unix_ms_now();

class RecordBuilder {
 public:
  RecordBuilder() { clear(); }
  void clear();
  /// Only the bytes that differ from `former`. Without one, the page replaces whatever was there.
  void add(PageNumber number, ByteView page, ByteView former = {});
  /// Good until the next clear().
  ByteView finish(const RecordHeader& header);

 private:
  Buffer bytes_;
};

/// Throws an Error if it is malformed, or of a later version.
RecordHeader read_header(ByteView record);

using PageAccess = std::function<void(PageNumber, MutableBytes)>;
/// Has `fetch` fill each page that is only patched, and gives every resulting page to `put`. Throws as read_header.
void apply_record(ByteView record, const PageAccess& fetch, const PageAccess& put);

}  // namespace sherd::sqlite
