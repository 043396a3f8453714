// The methods of a wrapped database file and of its write-ahead log. They pass everything on to the plain VFS's file,
// which follows the wrapping in memory, and tell the commit finders what they need. No exception gets back to SQLite.
#pragma once

#include "client/sqlite/journal_commits.hpp"
#include "client/sqlite/library.hpp"
#include "client/sqlite/wal_commits.hpp"

namespace sherd::sqlite {

/// SQLite uses one from one thread at a time.
struct Connection {
  Connection(const Library& its_library, Replica& its_replica, sqlite3_file* plain, FileIdentity identity)
      : library(its_library),
        replica(its_replica),
        database(plain),
        file(identity),
        journal(replica, plain, identity) {}

  const Library& library;
  Replica& replica;
  sqlite3_file* database;
  FileIdentity file;
  int lock = SQLITE_LOCK_NONE;
  JournalCommits journal;
  /// While the log is open. Writes to the database are then checkpoints, which change nothing.
  std::optional<WalCommits> wal;
};

inline constexpr int wrapping_bytes = 32;
sqlite3_file* plain_part(sqlite3_file* file);
/// Once the plain part is open.
void wrap_database(sqlite3_file* file, std::shared_ptr<Connection> connection);
void wrap_log(sqlite3_file* file, std::shared_ptr<Connection> connection);

/// Around each change to the files, so that `sherd sqlite run` can tell ours from a stranger's.
class Touch {
 public:
  explicit Touch(Replica& replica) : count_(replica.ledger->touches) { ++count_; }
  Touch(const Touch&) = delete;
  ~Touch() { ++count_; }

 private:
  std::atomic<uint64_t>& count_;
};

/// Says why on stderr, unless it has just said the same.
void report_failure(const char* action, const char* cause) noexcept;

/// Returns what `work` does, or `failure` if that throws.
int guarded(int failure, const char* action, const auto& work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    report_failure(action, error.what());
    return failure;
  }
}

/// For bookkeeping whose loss only makes the next commit compare every page.
void noting(const auto& work) noexcept {
  guarded(SQLITE_OK, "keep the ledger of", [&] {
    work();
    return SQLITE_OK;
  });
}

}  // namespace sherd::sqlite
