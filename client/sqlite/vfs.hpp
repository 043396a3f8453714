// The VFS "sherd". It wraps the replicated database and its write-ahead log, and only in connections that can write.
// Every other file is the plain VFS's own, at no cost.
#pragma once

#include "client/sqlite/library.hpp"
#include "client/sqlite/settings.hpp"

namespace sherd::sqlite {

/// Makes it that SQLite's default, unless it is in place already. Returns whether it was.
bool install_vfs(const Library& library, const Settings& settings);

}  // namespace sherd::sqlite
