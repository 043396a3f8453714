// One process's part in replicating a database: it turns a commit into records, and keeps the ledger true.
//
// A commit has two steps. ship() returns once the cluster has it, or in asynchronous mode the outbox. confirm() follows
// if SQLite completes it too. Without that, the next commit compares every page, and so puts the cluster right.
// The caller holds SQLite's write lock throughout.
#pragma once

#include "client/sqlite/pages.hpp"
#include "client/sqlite/sender.hpp"

namespace sherd::sqlite {

struct Commit {
  /// The database as it will be.
  const Pages& pages;
  FileIdentity file;
  /// The pages that this transaction wrote, and those that others are known to have. In any order.
  std::vector<PageNumber> written;
  std::vector<PageNumber> written_by_others;
  /// Whether no other page can differ from the last confirmed commit's.
  bool complete = false;
  /// Fills a page as it was before, or returns false. It need not be right: its hash is checked.
  Pages::Overlay former;
  /// Whether the ledger was fragile before this transaction.
  bool fragile = false;
};

struct Shipped {
  struct Page {
    PageNumber number = 0;
    uint64_t hash = 0;
  };

  const Page* find(PageNumber number) const;
  bool has(PageNumber number, ByteView content) const;

  /// Rising.
  std::vector<Page> pages;
  /// The caller adds what it knows of the write-ahead log.
  Confirmed state;
};

class Replica {
 public:
  explicit Replica(Settings given);

  /// Needs Ledger::Lock::commit. Throws an Error if the commit must fail.
  Shipped ship(const Commit& commit);
  void confirm(const Shipped& shipped);
  /// For when no commit waits: sends all of a snapshot, if the commits have left it undone for too long.
  void finish_overdue_snapshot(const Pages& pages, Shipped& shipped);
  /// Throws an Error if the outbox's next items cannot be sent.
  void drain_some();

  const Settings settings;
  Ledger ledger;
  Generations generations;
  Outbox outbox;
  Sender sender;

 private:
  [[noreturn]] void halt_as_damaged();
  void emit(ItemKind kind, ByteView bytes);
  /// Whether the cluster now needs all of the database.
  bool follow_replacement(const Commit& commit);
  std::vector<PageNumber> find_candidates(const Commit& commit, bool complete);
  uint64_t send_records(const Commit& commit, Shipped& shipped);
  void advance_snapshot(const Pages& pages, Shipped& shipped, uint64_t earned_bytes);
  void send_snapshot_part(const Pages& pages, Shipped& shipped);
};

struct Lag {
  uint64_t commits = 0;
  uint64_t bytes = 0;
  /// About how long the oldest of them has waited.
  uint64_t age_ms = 0;
};

Lag lag_of(const Ledger& ledger);

}  // namespace sherd::sqlite
