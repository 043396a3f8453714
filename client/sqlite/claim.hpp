// How a session becomes the writer: it compares the local database with the cluster's, and only then fences.
//
// The local one wins only where the ledger shows that nobody else has written since this copy did. Unless it differs
// just by commits of ours whose outcome was open, it then goes into a new generation. So no acknowledged commit is ever
// overwritten in the cluster.
#pragma once

#include "client/sqlite/generations.hpp"
#include "client/sqlite/ledger.hpp"

namespace sherd::sqlite {

/// The user's word on which database counts if the two differ.
enum class Keep : uint8_t { undecided, local, cluster };

enum class Verdict : uint8_t {
  /// The stream is as this copy left it.
  continues,
  equal,
  /// A new generation is open, and needs all of the database.
  founds,
  /// The cluster's database is the newer.
  behind,
  /// Nobody can tell. No writer has been fenced, unless the stream changed during the claim.
  conflict,
};

struct ClaimTerms {
  Keep keep = Keep::undecided;
  /// There is no local database, or none that SQLite can read.
  bool missing = false;
  /// Whether the caller can send all of the database.
  bool may_found = true;
};

/// With the first three verdicts, the ledger's link is then claimed.
Verdict claim(Generations& generations, Ledger& ledger, const ClaimTerms& terms);

/// Whether nobody but this copy has appended since the link was saved.
bool is_as_we_left_it(const Generation& generation, const Link& link, uint64_t author);
/// Opens the generation after the link's, and points the link at it. Throws a StreamError if another writer is first.
void found_generation(Generations& generations, Link& link);

}  // namespace sherd::sqlite
