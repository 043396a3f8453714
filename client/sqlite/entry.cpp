// The two ways into libsherd-sqlite.so: as a loadable extension, and preloaded, in front of SQLite's open functions.
#define SQLITE_CORE  // Only the extensions' table is wanted, and none of the macros that redirect calls to it.
#include <dlfcn.h>
#include <sqlite3ext.h>

#include "client/sqlite/files.hpp"
#include "client/sqlite/vfs.hpp"

namespace sherd::sqlite {
namespace {

/// The first with sqlite3_filename_database.
constexpr int least_version = 3'031'000;

void require_version(int version) {
  if (version < least_version)
    throw Error("the program has SQLite {}.{}, and Sherd needs 3.31", version / 1'000'000, version / 1000 % 1000);
}

/// Read once, so that the program may change its folder and its environment.
const std::optional<Settings>& settings() {
  static const auto* const read = new std::optional(Settings::from_environment());
  return *read;
}

/// Finds symbols in the SQLite that the caller would have reached without us.
class Finder {
 public:
  explicit Finder(const void* caller) {
    // Python, for one, loads it late and out of the global scope. It is then among the caller's own dependencies.
    Dl_info object{};
    const void* found = dlsym(RTLD_NEXT, probe);
    if (found == nullptr && dladdr(caller, &object) != 0) found = probe_in(object.dli_fname);
    if (found == nullptr) found = probe_in("libsqlite3.so.0");
    // Never closed, since the VFS goes on pointing into it.
    if (found != nullptr && dladdr(found, &object) != 0) handle_ = dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }

  template <typename Function>
  Function* find(const char* name) const {
    void* found = handle_ == nullptr ? nullptr : dlsym(handle_, name);
    if (found == nullptr) throw Error("the program's SQLite has no {}", name);
    return reinterpret_cast<Function*>(found);
  }

 private:
  static constexpr const char* probe = "sqlite3_vfs_find";

  static const void* probe_in(const char* path) {
    const std::unique_ptr<void, int (*)(void*)> object(dlopen(path, RTLD_LAZY | RTLD_NOLOAD), dlclose);
    return object ? dlsym(object.get(), probe) : nullptr;
  }

  void* handle_ = nullptr;
};

template <typename Function, typename Name, typename... Arguments>
int open_through(const char* function, const void* caller, Name name, sqlite3** connection, Arguments... arguments) {
  *connection = nullptr;
  return guarded(SQLITE_CANTOPEN, "open", [&] {
    const Finder finder(caller);
    if (settings()) {
      require_version(finder.find<int()>("sqlite3_libversion_number")());
      Library library;
#define SHERD_FIND(name) library.name = finder.find<decltype(sqlite3_##name)>("sqlite3_" #name);
      SHERD_SQLITE_FUNCTIONS(SHERD_FIND)
      install_vfs(library, *settings());
    }
    return finder.find<Function>(function)(name, connection, arguments...);
  });
}

void load_extension(sqlite3* connection, const sqlite3_api_routines& routines) {
  require_version(routines.libversion_number());
  // The program may have set the variables since a first attempt.
  const std::optional<Settings> given = Settings::from_environment();
  if (!given) throw Error("SHERD_SQLITE_DB must name the database to replicate");
  Library library;
#define SHERD_TAKE(name) library.name = routines.name;
  SHERD_SQLITE_FUNCTIONS(SHERD_TAKE)
  const char* opened = routines.db_filename(connection, "main");
  if (!install_vfs(library, *given) && opened != nullptr && opened == given->database.native())
    throw Error(
        "this connection is already open on {}, and is not replicated. Load the extension in another one, such "
        "as :memory:, and then open the database",
        opened);
}

}  // namespace
}  // namespace sherd::sqlite

using sherd::sqlite::open_through;

extern "C" {

int sqlite3_open(const char* name, sqlite3** connection) {
  return open_through<decltype(sqlite3_open)>("sqlite3_open", __builtin_return_address(0), name, connection);
}

int sqlite3_open16(const void* name, sqlite3** connection) {
  return open_through<decltype(sqlite3_open16)>("sqlite3_open16", __builtin_return_address(0), name, connection);
}

int sqlite3_open_v2(const char* name, sqlite3** connection, int flags, const char* vfs) {
  return open_through<decltype(sqlite3_open_v2)>("sqlite3_open_v2", __builtin_return_address(0), name, connection,
                                                 flags, vfs);
}

/// SQLite derives this name from the file's.
int sqlite3_sherdsqlite_init(sqlite3* connection, char** message, const sqlite3_api_routines* routines) {
  try {
    sherd::sqlite::load_extension(connection, *routines);
    return SQLITE_OK_LOAD_PERMANENTLY;
  } catch (const std::exception& error) {
    *message = routines->mprintf("sherd: %s", error.what());
    return SQLITE_ERROR;
  }
}
}
