// The SQLite that a process has loaded. The shim links none, since it must use the program's own.
#pragma once

#include <sqlite3.h>

// Each function that is used, under the name that an extension's table has for it.
#define SHERD_SQLITE_FUNCTIONS(each)                                                                              \
  each(busy_timeout) each(close) each(errmsg) each(exec) each(file_control) each(filename_database) each(mprintf) \
      each(open_v2) each(vfs_find) each(vfs_register)

namespace sherd::sqlite {

struct Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define SHERD_DECLARE(name) decltype(&sqlite3_##name) name = nullptr;
  SHERD_SQLITE_FUNCTIONS(SHERD_DECLARE)
#undef SHERD_DECLARE
  /// The VFS that the shim stands on.
  const char* plain_vfs = "unix";
};

}  // namespace sherd::sqlite
