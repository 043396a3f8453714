// A database as of one commit, read through files that SQLite has open. The caller holds SQLite's write lock.
// https://www.sqlite.org/fileformat2.html has the layouts.
#pragma once

#include <sqlite3.h>

#include <unordered_map>

#include "client/sqlite/record.hpp"

namespace sherd::sqlite {

/// Past the end there are zeros. Throws an Error.
void read_file(sqlite3_file* file, uint64_t offset, MutableBytes out);
uint32_t load_big_endian(const uint8_t* from);

/// A write-ahead log. Its frames count from 1.
class Wal {
 public:
  static constexpr size_t header_bytes = 32;
  static constexpr size_t frame_header_bytes = 24;

  struct Frame {
    PageNumber page = 0;
    bool commits = false;
    /// 0 while SQLite has yet to work out its checksum.
    uint64_t salt = 0;
  };

  /// Reads its header.
  explicit Wal(sqlite3_file* file);

  /// Another one each time that the log starts afresh, and 0 if it has no header.
  uint64_t salt() const { return salt_; }
  uint32_t page_size() const { return page_size_; }
  Frame frame(uint32_t number) const;
  void read_page(uint32_t frame, MutableBytes out) const;
  /// The frame whose header starts there, or 0.
  uint32_t frame_at(uint64_t offset) const;
  uint64_t offset_of(uint32_t frame) const;

  static uint64_t salt_in(ByteView header) { return load<uint64_t>(&header[16]); }
  static Frame parse_frame(ByteView header);

 private:
  sqlite3_file* file_;
  uint64_t salt_ = 0;
  uint32_t page_size_ = 0;
};

/// From the shared index, which the connection must be using: https://www.sqlite.org/walformat.html
uint32_t committed_frames(sqlite3_file* database);

/// Each page's latest frame.
using FrameIndex = std::unordered_map<PageNumber, uint32_t>;

class Pages {
 public:
  /// Fills a page that is newer than the database file's, or returns false.
  using Overlay = std::function<bool(PageNumber, MutableBytes)>;

  /// The file alone. Throws an Error unless it is empty or a database.
  explicit Pages(sqlite3_file* database) : Pages(database, 0, nullptr) {}
  Pages(sqlite3_file* database, uint32_t page_size, Overlay overlay);

  uint32_t page_size() const { return page_size_; }
  uint32_t count() const { return count_; }
  uint32_t change_counter() const { return change_counter_; }
  void read(PageNumber number, MutableBytes out) const;
  uint64_t hash(PageNumber number) const;
  /// Whether it is a leaf of the free list. Those mean nothing, so a rollback leaves in them whatever was written.
  bool is_free(PageNumber number) const;

 private:
  sqlite3_file* database_;
  Overlay overlay_;
  uint32_t page_size_ = 0;
  uint32_t count_ = 0;
  uint32_t change_counter_ = 0;
  PageNumber first_trunk_ = 0;
  mutable Buffer scratch_;
  /// Empty until it is asked for.
  mutable std::vector<bool> free_;
};

}  // namespace sherd::sqlite
