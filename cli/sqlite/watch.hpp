// Looks out for changes to a database that did not go through the shim, and replicates them after the fact.
//
// If the shim has not seen the database opened at all, the preload has not taken: the program has SQLite built in, or
// has lost its environment. It is then stopped, so that it cannot seem to be protected.
#pragma once

#include <condition_variable>
#include <thread>

#include "cli/sqlite/program.hpp"
#include "client/sqlite/session.hpp"

namespace sherd::cli {

class Watch {
 public:
  /// Before the program starts.
  Watch(sqlite::Replica& replica, const sqlite::Library& library);

  void start(const Program& program);
  /// Once the program has ended: sends what is left. Returns whether its commits went through the shim.
  bool finish();

 private:
  struct Look {
    uint64_t touches = 0;
    sqlite::FileStamp database;
    sqlite::FileStamp log;
  };

  Look look() const;
  bool has_changed_since(const Look& earlier) const;
  void poll();
  /// Whether it worked.
  bool catch_up();
  bool has_gone_round() const;

  sqlite::Replica& replica_;
  const sqlite::Library& library_;
  const uint64_t opens_at_start_;
  const uint64_t checksum_at_start_;
  const Look first_;
  Look last_;
  /// A stranger's change is yet to be sent.
  bool owed_ = false;
  std::string last_failure_;
  unsigned polls_unprotected_ = 0;
  std::jthread thread_;
};

}  // namespace sherd::cli
