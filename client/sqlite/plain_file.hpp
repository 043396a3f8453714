// A file of our own, and what can be told of the database's without opening it. The database itself is never opened
// here: closing any descriptor of it would drop the POSIX locks that SQLite holds in this process.
#pragma once

#include <sys/types.h>

#include <filesystem>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

namespace sherd::sqlite {

/// Every failure is an Error that names the file.
class PlainFile {
 public:
  PlainFile(std::filesystem::path path, int flags, mode_t mode = 0600);

  int descriptor() const { return descriptor_.get(); }
  uint64_t size() const;
  /// Past the end there are zeros.
  void read(uint64_t offset, MutableBytes out) const;
  void write(uint64_t offset, ByteView bytes) const;
  void resize(uint64_t size) const;
  void sync() const;
  /// With errno's cause.
  [[noreturn]] void fail(std::string_view verb) const;

 private:
  std::filesystem::path path_;
  Descriptor descriptor_;
};

/// Inode numbers are reused at once, so the time of birth is part of it. All zero if there is no such file.
struct FileIdentity {
  uint64_t inode = 0;
  int64_t born_ns = 0;
  bool operator==(const FileIdentity&) const = default;
};

struct FileStamp {
  FileIdentity identity;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  bool operator==(const FileStamp&) const = default;
};

FileStamp stamp_of(const std::filesystem::path& path);
/// The kernel's file times move in ticks, so a write within this one would not show. It first sets a finer time.
FileStamp fresh_stamp_of(const std::filesystem::path& path);
/// For the files that go with a database: its own, or private ones while there is none.
mode_t permissions_like(const std::filesystem::path& database);

}  // namespace sherd::sqlite
