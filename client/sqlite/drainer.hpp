// The thread that empties the outbox in asynchronous mode, and says on stderr when it falls behind and has caught up.
#pragma once

#include <thread>

#include "client/sqlite/replica.hpp"

namespace sherd::sqlite {

class Drainer {
 public:
  explicit Drainer(Replica& replica);
  /// Goes on for as long as the cluster takes what is left. What it does not take stays for the next session.
  ~Drainer();

 private:
  void run();
  void report(std::string_view cause) const;

  Replica& replica_;
  std::atomic<bool> finishing_ = false;
  std::thread thread_;
};

}  // namespace sherd::sqlite
