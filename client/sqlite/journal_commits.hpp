// Finds one connection's commits in the rollback journal modes, from its writes to the database file.
//
// SQLite announces the sync that follows the last write whether or not it then syncs, and an error there makes it roll
// back. It announces the same at the end of a rollback, which must never need the cluster. The two are told apart by
// content: after a rollback, only free pages differ from what they were.
#pragma once

#include "client/sqlite/replica.hpp"

namespace sherd::sqlite {

class JournalCommits {
 public:
  JournalCommits(Replica& replica, sqlite3_file* database, FileIdentity file)
      : replica_(replica), database_(database), file_(file) {}

  /// Readers are shut out from then on. So in an outage, the wait for the cluster is done here.
  void before_exclusive_lock();
  void before_write(uint64_t offset, uint64_t size);
  void before_truncate(uint64_t size);
  /// Throws an Error if the commit must fail.
  void before_sync();
  void after_commit();
  /// The write lock is gone.
  void forget();
  /// Until the next sync, the writes undo the transaction of a process that died.
  void note_recovery() { recovering_ = true; }

 private:
  struct Original {
    uint64_t hash = 0;
    /// Empty once the transaction is large.
    Buffer content;
  };

  struct Transaction {
    uint32_t page_size = 0;
    uint32_t page_count = 0;
    /// Whether the ledger described the database when it began, and the cluster has been sent nothing since.
    bool sure = false;
    /// The ledger's, when it began.
    bool was_writing = false;
    bool was_fragile = false;
    std::unordered_map<PageNumber, Original> originals;
    std::optional<Shipped> shipped;
  };

  void begin();
  void abandon(bool sure);
  /// True, and the transaction is over, if it has changed nothing.
  bool end_if_void(const Pages& pages);

  Replica& replica_;
  sqlite3_file* database_;
  FileIdentity file_;
  bool recovering_ = false;
  std::optional<Transaction> open_;
  /// Why that wait was in vain, and until when a commit is to take its word for it.
  std::string outage_;
  Instant outage_known_until_;
};

}  // namespace sherd::sqlite
