// This process's one replica, which all its connections share. It survives fork(), and lasts until the process ends or
// closes its descriptors.
#pragma once

#include "client/sqlite/library.hpp"
#include "client/sqlite/replica.hpp"

namespace sherd::sqlite {

/// Enters the session the first time, which may restore the database. Throws an Error if it cannot.
Replica& participate(const Settings& settings, const Library& library);

/// In asynchronous mode, starts draining the outbox unless this process or `sherd sqlite run` already does.
void ensure_draining(Replica& replica);

}  // namespace sherd::sqlite
