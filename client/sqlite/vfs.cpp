#include "client/sqlite/vfs.hpp"

#include <pthread.h>

#include "client/sqlite/files.hpp"
#include "client/sqlite/participation.hpp"

namespace sherd::sqlite {
namespace {

constexpr const char* vfs_name = "sherd";

/// Starts as a copy of the plain one, whose other methods then serve as they are.
struct Vfs : sqlite3_vfs {
  sqlite3_vfs* plain = nullptr;
  Library library;
  Settings settings;
  std::string log_path;
  std::atomic<Replica*> replica = nullptr;
};

/// By the address of the name that SQLite opened them under, which it can tell from their journals' names.
using Connections = std::unordered_map<const char*, std::weak_ptr<Connection>>;

constinit std::mutex mutex;
constinit Connections* connections = nullptr;

void remember(const char* name, const std::shared_ptr<Connection>& connection) {
  const std::lock_guard lock(mutex);
  std::erase_if(*connections, [](const auto& each) { return each.second.expired(); });
  (*connections)[name] = connection;
}

std::shared_ptr<Connection> owner_of(const Vfs& vfs, const char* journal) {
  const std::lock_guard lock(mutex);
  const auto found = connections->find(vfs.library.filename_database(journal));
  return found == connections->end() ? nullptr : found->second.lock();
}

int open_database(Vfs& vfs, const char* name, sqlite3_file* file, int flags, int* out_flags) {
  Replica& replica = participate(vfs.settings, vfs.library);
  vfs.replica = &replica;
  ensure_draining(replica);
  ++replica.ledger->opens;
  sqlite3_file* plain = plain_part(file);
  const int code = vfs.plain->xOpen(vfs.plain, name, plain, flags, out_flags);
  if (code != SQLITE_OK) return code;
  try {
    const auto connection =
        std::make_shared<Connection>(vfs.library, replica, plain, stamp_of(vfs.settings.database).identity);
    remember(name, connection);
    wrap_database(file, connection);
  } catch (...) {
    plain->pMethods->xClose(plain);
    throw;
  }
  return SQLITE_OK;
}

int open_file(sqlite3_vfs* base, const char* name, sqlite3_file* file, int flags, int* out_flags) {
  Vfs& vfs = *static_cast<Vfs*>(base);
  file->pMethods = nullptr;
  return guarded(SQLITE_CANTOPEN, "open", [&] {
    const bool writes = name != nullptr && (flags & SQLITE_OPEN_READWRITE) != 0;
    if (writes && (flags & SQLITE_OPEN_MAIN_DB) != 0 && name == vfs.settings.database.native())
      return open_database(vfs, name, file, flags, out_flags);

    const bool is_log = (flags & SQLITE_OPEN_WAL) != 0;
    // SQLite opens a journal without creating it only to roll it back.
    const bool is_hot = (flags & SQLITE_OPEN_MAIN_JOURNAL) != 0 && (flags & SQLITE_OPEN_CREATE) == 0;
    const std::shared_ptr<Connection> owner = writes && (is_log || is_hot) ? owner_of(vfs, name) : nullptr;
    const int code = vfs.plain->xOpen(vfs.plain, name, owner && is_log ? plain_part(file) : file, flags, out_flags);
    if (code != SQLITE_OK || !owner) return code;
    if (is_log) {
      wrap_log(file, owner);
    } else {
      owner->journal.note_recovery();
    }
    return code;
  });
}

int delete_file(sqlite3_vfs* base, const char* name, int sync_folder) {
  Vfs& vfs = *static_cast<Vfs*>(base);
  Replica* replica = vfs.replica;
  if (replica == nullptr || name != vfs.log_path) return vfs.plain->xDelete(vfs.plain, name, sync_folder);
  const Touch touch(*replica);
  const int code = vfs.plain->xDelete(vfs.plain, name, sync_folder);
  if (code == SQLITE_OK) noting([&] { WalCommits::retire(*replica); });
  return code;
}

void make_default(const Library& library, sqlite3_vfs* vfs) {
  if (const int code = library.vfs_register(vfs, 1); code != SQLITE_OK)
    throw Error("SQLite refused the VFS with error {}", code);
}

}  // namespace

bool install_vfs(const Library& library, const Settings& settings) {
  // This initialises SQLite, which takes locks of its own.
  if (sqlite3_vfs* ours = library.vfs_find(vfs_name)) {
    // After sqlite3_shutdown() that has made the plain one the default again.
    if (library.vfs_find(nullptr) != static_cast<Vfs*>(ours)->plain) return true;
    make_default(library, ours);
    return false;
  }
  const std::lock_guard lock(mutex);
  if (library.vfs_find(vfs_name) != nullptr) return true;
  sqlite3_vfs* plain = library.vfs_find(nullptr);
  if (plain == nullptr) throw Error("SQLite has no VFS to stand on");
  if (connections == nullptr) {
    connections = new Connections;
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  }

  // SQLite keeps it for good.
  auto* vfs = new Vfs{*plain, plain, library, settings, settings.beside("-wal")};
  vfs->library.plain_vfs = plain->zName;
  vfs->zName = vfs_name;
  vfs->pNext = nullptr;
  vfs->szOsFile += wrapping_bytes;
  vfs->xOpen = open_file;
  vfs->xDelete = delete_file;
  make_default(library, vfs);
  return false;
}

}  // namespace sherd::sqlite
