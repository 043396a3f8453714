// FILE-sherd: what the processes that use one database know between them. It is mapped by all of them, and any of them
// may be killed between any two stores.
//
// It has a hash of every page as of the last commit that both SQLite and the cluster completed. A page is marked before
// a change to it is sent, and the mark stays unless both complete. So whatever has happened, the pages that are marked
// or do not match their hash are all that the cluster needs.
//
// It is not synced, so after a reboot only the name and the author are believed. Deleting it loses no data.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "client/sqlite/plain_file.hpp"
#include "client/sqlite/record.hpp"
#include "client/sqlite/settings.hpp"

namespace sherd::sqlite {

/// How the local database came to be as it was when the session started. Each is less trusted than the one before.
enum class Origin : uint8_t {
  /// By commits that went through the shim.
  replicated,
  /// The same file, changed by something else.
  edited,
  /// The host has restarted, and may have lost writes that the cluster has.
  rebooted,
  /// The same in asynchronous mode, so it may also have some that the cluster lacks.
  rebooted_ahead,
  foreign,
};

/// Where the cluster stands. It is the sender's.
struct Link {
  bool founded() const { return head_position != 0; }

  /// Whether this session has become the writer.
  bool claimed = false;
  Origin origin = Origin::foreign;
  /// The checksum that the unsent commits build on, for a claim to compare. 0 if that is not known.
  uint64_t base = 0;
  uint64_t generation = 0;
  uint64_t token = 0;
  /// The record that ends the generation's last whole commit, or 0.
  uint64_t head_position = 0;
  /// The last record that is known to be there, and its commit.
  uint64_t position = 0;
  uint64_t commit = 0;
  /// Ours may have landed up to here.
  uint64_t furthest = 0;
  /// Whether those are the outbox's next.
  bool from_outbox = false;
  uint64_t outbox_head = 0;
  uint64_t commits_sent = 0;
  /// Whether the outbox starts with all of the database.
  bool outbox_whole = false;
  /// Of the snapshot that is being staged, or 0.
  uint64_t snapshot_position = 0;
  uint64_t snapshot_parts = 0;
};

/// The last commit that both sides completed. Guarded by Ledger::Lock::commit.
struct Confirmed {
  FileIdentity file;
  /// With no pages, the next commit sends all.
  uint32_t page_size = 0;
  uint32_t page_count = 0;
  uint32_t change_counter = 0;
  uint64_t checksum = 0;
  /// If not, the next commit compares every page.
  bool sure = false;
  /// Of a later commit that is sent in full, and that SQLite may have completed. Otherwise 0.
  uint64_t sent_checksum = 0;
  /// The write-ahead log's, or 0 while there is none.
  uint64_t salt = 0;
  uint32_t frames = 0;
  /// The database file's, while there is no such log.
  FileStamp stamp;
  /// A transaction is writing to the file. If its journal is not on disk, a kill tears the database.
  bool writing = false;
  /// Of a log that holds committed frames without checksums, as some releases of SQLite write when a savepoint is
  /// rolled back after a spill. Recovery drops those and all that follow.
  uint64_t fragile_salt = 0;

  /// Whether a change that nothing explains is to be taken for damage, rather than for another writer's work.
  bool is_fragile() const { return writing || fragile_salt != 0; }
};

/// However small a record is, the trusted nodes keep its place in memory until a snapshot lets it be trimmed.
inline constexpr uint64_t least_record_weight = 4096;

/// Guarded by Ledger::Lock::commit.
struct SnapshotProgress {
  /// 0 while none is under way.
  PageNumber next_page = 0;
  uint64_t next_part = 0;
  /// What commits have earned it, and it has not yet sent.
  uint64_t credit_bytes = 0;
  uint64_t record_bytes_at_start = 0;
};

template <size_t N>
struct Words {
  void set(std::string_view text) { letters[text.copy(letters.data(), N - 1)] = 0; }
  std::string get() const { return {letters.data(), strnlen(letters.data(), N)}; }

  std::array<char, N> letters{};
};

struct LedgerHeader {
  std::array<char, 8> magic{};
  uint32_t version = 0;
  Words<520> name;
  Words<40> boot;
  uint64_t author = 0;
  bool asynchronous = false;

  Confirmed confirmed;
  SnapshotProgress snapshot;
  /// What the stream holds beside its snapshot, with each record counted as at least `least_record_weight`.
  std::atomic<uint64_t> record_bytes;

  std::array<Link, 2> links;
  std::atomic<uint32_t> current_link;

  /// Offsets in the outbox only rise. Its file starts at `outbox_start`.
  std::atomic<uint64_t> outbox_start;
  std::atomic<uint64_t> outbox_tail;
  std::atomic<uint64_t> commits_queued;
  std::atomic<uint64_t> behind_since_unix_ms;

  /// Whether the last commit failed for want of a quorum.
  std::atomic<bool> in_outage;
  /// Once set, no commit succeeds until the next session.
  std::atomic<bool> halted;
  Words<600> halt_cause;
  /// Counts of the shim's opens, of its touches of the files, and of the times that a writer went round it.
  std::atomic<uint64_t> opens;
  std::atomic<uint64_t> touches;
  std::atomic<uint64_t> bypasses;
};

using DeviceAndInode = std::pair<dev_t, ino_t>;

class Ledger {
 public:
  /// Held against other threads and processes, and freed when a process dies.
  enum class Lock : uint8_t { start, commit, drain };
  /// Held by any number of processes, for as long as they live.
  enum class Role : uint8_t { user = 8, supervisor };

  class Guard {
   public:
    Guard(Ledger& ledger, Lock lock);
    Guard(const Guard&) = delete;
    ~Guard();

   private:
    Ledger& ledger_;
    Lock lock_;
    std::lock_guard<std::mutex> thread_;
  };

  static constexpr std::string_view suffix = "-sherd";
  static constexpr uint64_t mark = 1;

  /// Creates it if need be. Throws an Error if it is of a later version.
  explicit Ledger(const std::filesystem::path& database);

  LedgerHeader* operator->() const { return static_cast<LedgerHeader*>(header_.start); }
  /// Forgets everything, and draws a new author.
  void reset(const std::string& name);
  void sync() const { file_.sync(); }

  /// Indexed by page number, up to `last`. Needs Lock::commit, and is good until the next call.
  std::span<uint64_t> hashes(PageNumber last);

  Link link() const { return (*this)->links[(*this)->current_link]; }
  /// All or nothing.
  void save(const Link& link);
  /// Also throws the cause, as an Error.
  [[noreturn]] void halt(std::string_view cause);
  void require_running() const;

  void take_role(Role role);
  bool another_has(Role role) const;
  /// Not if the program has closed its descriptors, as a daemon does. Their numbers may by now be other files'.
  bool is_open() const;
  /// In the child, which must neither share nor prolong its parent's locks.
  void after_fork();

 private:
  struct Mapping {
    Mapping() = default;
    Mapping(const Mapping&) = delete;
    ~Mapping();
    void map(const PlainFile& file, size_t offset, size_t bytes);

    void* start = nullptr;
    size_t size = 0;
  };

  PlainFile file_;
  /// A lock lasts as long as its open file, which a mapping would keep open.
  PlainFile locks_;
  DeviceAndInode identity_;
  std::string own_path_;
  std::array<std::mutex, 3> mutexes_;
  Mapping header_;
  Mapping hashes_;
};

}  // namespace sherd::sqlite
