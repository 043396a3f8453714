#include "client/sqlite/files.hpp"

#include <strings.h>

#include "client/sqlite/participation.hpp"

namespace sherd::sqlite {
namespace {

constexpr int wal_write_lock = 0;

/// With these SQLite would commit without a journal, and so with no way back once the cluster has said no.
constexpr int atomic_writes = SQLITE_IOCAP_BATCH_ATOMIC | ((SQLITE_IOCAP_ATOMIC64K << 1) - 1);

struct Wrapping : sqlite3_file {
  std::shared_ptr<Connection> connection;
};
static_assert(sizeof(Wrapping) <= wrapping_bytes);

Connection& connection_of(sqlite3_file* file) { return *static_cast<Wrapping*>(file)->connection; }

template <auto method>
struct Plain;

template <typename Result, typename... Arguments, Result (*sqlite3_io_methods::*method)(sqlite3_file*, Arguments...)>
struct Plain<method> {
  static Result call(sqlite3_file* file, Arguments... arguments) {
    sqlite3_file* plain = plain_part(file);
    return (plain->pMethods->*method)(plain, arguments...);
  }
};

template <auto method>
constexpr auto plain = Plain<method>::call;
using Methods = sqlite3_io_methods;

int close_file(sqlite3_file* file) {
  const int code = plain<&Methods::xClose>(file);
  std::destroy_at(&static_cast<Wrapping*>(file)->connection);
  return code;
}

int write_database(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  Connection& connection = connection_of(file);
  const Touch touch(connection.replica);
  return guarded(SQLITE_IOERR_WRITE, "write to", [&] {
    if (!connection.wal) connection.journal.before_write(static_cast<uint64_t>(offset), static_cast<uint64_t>(size));
    return plain<&Methods::xWrite>(file, data, size, offset);
  });
}

int truncate_database(sqlite3_file* file, sqlite3_int64 size) {
  Connection& connection = connection_of(file);
  const Touch touch(connection.replica);
  return guarded(SQLITE_IOERR_TRUNCATE, "write to", [&] {
    if (!connection.wal) connection.journal.before_truncate(static_cast<uint64_t>(size));
    return plain<&Methods::xTruncate>(file, size);
  });
}

int lock_database(sqlite3_file* file, int level) {
  Connection& connection = connection_of(file);
  if (level == SQLITE_LOCK_EXCLUSIVE && connection.lock == SQLITE_LOCK_RESERVED)
    noting([&] { connection.journal.before_exclusive_lock(); });
  const int code = plain<&Methods::xLock>(file, level);
  if (code == SQLITE_OK) connection.lock = std::max(connection.lock, level);
  return code;
}

int unlock_database(sqlite3_file* file, int level) {
  noting([&] { connection_of(file).journal.forget(); });
  connection_of(file).lock = level;
  return plain<&Methods::xUnlock>(file, level);
}

/// `words` are the result, the pragma's name and its argument.
int answer_pragma(Connection& connection, char** words) {
  const Lag lag = lag_of(connection.replica.ledger);
  const bool in_commits = strcasecmp(words[1], "sherd_lag") == 0;
  if (!in_commits && strcasecmp(words[1], "sherd_lag_ms") != 0) return SQLITE_NOTFOUND;
  words[0] = connection.library.mprintf("%llu", static_cast<sqlite3_uint64>(in_commits ? lag.commits : lag.age_ms));
  return SQLITE_OK;
}

int control_database(sqlite3_file* file, int operation, void* argument) {
  Connection& connection = connection_of(file);
  if (operation == SQLITE_FCNTL_SYNC && !connection.wal) {
    const int code = guarded(SQLITE_IOERR_WRITE, "commit to", [&] {
      connection.journal.before_sync();
      return SQLITE_OK;
    });
    if (code != SQLITE_OK) return code;
  } else if (operation == SQLITE_FCNTL_COMMIT_PHASETWO) {
    const Touch touch(connection.replica);
    // In WAL mode the write lock has gone by now, and settled it, unless the locking mode is exclusive.
    noting([&] { connection.wal ? connection.wal->settle(UINT32_MAX) : connection.journal.after_commit(); });
    noting([&] { ensure_draining(connection.replica); });
  } else if (operation == SQLITE_FCNTL_PRAGMA) {
    if (answer_pragma(connection, static_cast<char**>(argument)) == SQLITE_OK) return SQLITE_OK;
  } else if (operation == SQLITE_FCNTL_SIZE_HINT) {
    const Touch touch(connection.replica);
    // This may extend the file, which must not look like a stranger's work.
    if (!connection.wal) noting([&] { connection.journal.before_write(0, 0); });
    return plain<&Methods::xFileControl>(file, operation, argument);
  }
  return plain<&Methods::xFileControl>(file, operation, argument);
}

int describe_device(sqlite3_file* file) { return plain<&Methods::xDeviceCharacteristics>(file) & ~atomic_writes; }

int lock_wal_index(sqlite3_file* file, int offset, int count, int flags) {
  Connection& connection = connection_of(file);
  if (offset == wal_write_lock && (flags & SQLITE_SHM_UNLOCK) != 0 && connection.wal &&
      connection.wal->awaits_outcome()) {
    noting([&] { connection.wal->settle(committed_frames(connection.database)); });
  }
  return plain<&Methods::xShmLock>(file, offset, count, flags);
}

int close_log(sqlite3_file* file) {
  Connection& connection = connection_of(file);
  // The last connection is about to delete it.
  if (connection.lock == SQLITE_LOCK_EXCLUSIVE) noting([&] { connection.wal->audit(); });
  connection.wal.reset();
  return close_file(file);
}

int write_log(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  Connection& connection = connection_of(file);
  const Touch touch(connection.replica);
  return guarded(SQLITE_IOERR_WRITE, "commit to", [&] {
    return connection.wal->write(static_cast<uint64_t>(offset),
                                 {static_cast<const uint8_t*>(data), static_cast<size_t>(size)});
  });
}

int truncate_log(sqlite3_file* file, sqlite3_int64 size) {
  Connection& connection = connection_of(file);
  const Touch touch(connection.replica);
  return guarded(SQLITE_IOERR_TRUNCATE, "write to", [&] {
    if (size == 0) connection.wal->audit();
    const int code = plain<&Methods::xTruncate>(file, size);
    if (size == 0 && code == SQLITE_OK) WalCommits::retire(connection.replica);
    return code;
  });
}

int sync_log(sqlite3_file* file, int flags) {
  WalCommits& wal = *connection_of(file).wal;
  int code = wal.flush();
  if (code == SQLITE_OK) code = plain<&Methods::xSync>(file, flags);
  if (code != SQLITE_OK) wal.settle(0);
  return code;
}

constexpr Methods passing_methods(int version) {
  return {version,
          close_file,
          plain<&Methods::xRead>,
          plain<&Methods::xWrite>,
          plain<&Methods::xTruncate>,
          plain<&Methods::xSync>,
          plain<&Methods::xFileSize>,
          plain<&Methods::xLock>,
          plain<&Methods::xUnlock>,
          plain<&Methods::xCheckReservedLock>,
          plain<&Methods::xFileControl>,
          plain<&Methods::xSectorSize>,
          describe_device,
          plain<&Methods::xShmMap>,
          plain<&Methods::xShmLock>,
          plain<&Methods::xShmBarrier>,
          plain<&Methods::xShmUnmap>,
          plain<&Methods::xFetch>,
          plain<&Methods::xUnfetch>};
}

constexpr Methods database_methods(int version) {
  Methods methods = passing_methods(version);
  methods.xWrite = write_database;
  methods.xTruncate = truncate_database;
  methods.xLock = lock_database;
  methods.xUnlock = unlock_database;
  methods.xFileControl = control_database;
  methods.xShmLock = lock_wal_index;
  return methods;
}

constexpr Methods log_methods = [] {
  Methods methods = passing_methods(1);
  methods.xClose = close_log;
  methods.xWrite = write_log;
  methods.xTruncate = truncate_log;
  methods.xSync = sync_log;
  return methods;
}();

}  // namespace

sqlite3_file* plain_part(sqlite3_file* file) {
  return reinterpret_cast<sqlite3_file*>(reinterpret_cast<char*>(file) + wrapping_bytes);
}

void wrap_database(sqlite3_file* file, std::shared_ptr<Connection> connection) {
  static constexpr std::array by_version{database_methods(1), database_methods(2), database_methods(3)};
  const Methods& plain_methods = *plain_part(file)->pMethods;
  const int version = plain_methods.iVersion > 1 && plain_methods.xShmMap == nullptr ? 1 : plain_methods.iVersion;
  new (file) Wrapping{{&by_version[static_cast<size_t>(std::min(version, 3) - 1)]}, std::move(connection)};
}

void wrap_log(sqlite3_file* file, std::shared_ptr<Connection> connection) {
  connection->wal.emplace(connection->replica, connection->database, plain_part(file), connection->file);
  new (file) Wrapping{{&log_methods}, std::move(connection)};
}

void report_failure(const char* action, const char* cause) noexcept {
  static constinit std::atomic<uint64_t> last_said = 0;
  // The same cause is said again after a while, for whoever reads only the end of a log.
  const uint64_t now = hash_page(0, bytes_of(cause)) + unix_ms_now() / 10'000;
  if (last_said.exchange(now) != now) dprintf(STDERR_FILENO, "sherd: cannot %s the database: %s\n", action, cause);
}

}  // namespace sherd::sqlite
