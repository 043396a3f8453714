// A host name's addresses. The system's resolver blocks and takes no deadline, so it runs on a thread of its own, which
// takes no signals and ends by itself.
#pragma once

#include <memory>
#include <vector>

#include "base/endpoint.hpp"
#include "client/poller.hpp"

namespace sherd::client {

class Lookup {
 public:
  /// The poller is readable once there is an answer.
  Lookup(const Endpoint& endpoint, const Poller& poller);

  /// None while the lookup runs. IPv4 comes first, as it does for the nodes. Throws an Error if it has failed.
  std::vector<Address> addresses() const;

 private:
  struct Answer;

  std::shared_ptr<Answer> answer_;
  Watch watch_;
};

}  // namespace sherd::client
