// A session lasts while any process uses the database through Sherd. The first one makes the local database and the
// cluster's agree, and becomes the writer for them all. The others join it.
//
// A local database that has to make way is renamed, never deleted.
#pragma once

#include "client/sqlite/library.hpp"
#include "client/sqlite/replica.hpp"

namespace sherd::sqlite {

/// The two databases differ, and only the user can say which counts. Or the session that runs cannot be joined.
struct Refusal : Error {
  using Error::Error;
};

/// Without a quorum it goes ahead on the local database. If there is none, or `keep` is to be applied, it waits.
void enter_session(Replica& replica, const Library& library, Keep keep);

/// Sends whatever the cluster lacks of the local database, with no commit of the program's to carry it.
/// Returns the database's checksum, or 0 if there is none.
uint64_t catch_up(Replica& replica, const Library& library, Duration patience);

}  // namespace sherd::sqlite
