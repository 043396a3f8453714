// The local database, opened without the shim and held still under SQLite's write lock. By then SQLite has rolled back
// a hot journal and recovered the write-ahead log, so the pages are those of the last commit.
#pragma once

#include <filesystem>
#include <memory>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "client/sqlite/library.hpp"
#include "client/sqlite/pages.hpp"

namespace sherd::sqlite {

struct DamagedDatabase : Error {
  using Error::Error;
};

class HeldDatabase {
 public:
  enum class Against : uint8_t { writers, everyone };

  /// Throws an Error if the lock is not to be had within `patience`.
  HeldDatabase(const Library& library, const std::filesystem::path& path, Duration patience,
               Against against = Against::writers);
  HeldDatabase(const HeldDatabase&) = delete;

  /// Only Against::writers.
  const Pages& pages() const { return *pages_; }

 private:
  std::unique_ptr<sqlite3, decltype(Library::close)> connection_;
  FrameIndex frames_;
  std::optional<Pages> pages_;
};

}  // namespace sherd::sqlite
