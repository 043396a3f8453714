// Whoever looks after a node's credentials and users, which are files of its host and outside the log.
#pragma once

#include <vector>

#include "protocol/epoch_messages.hpp"

namespace sherd {

class Keeper {
 public:
  virtual ~Keeper() = default;

  virtual Reply perform(const Chore& chore) = 0;
  virtual CredentialFacts facts() const = 0;
  /// What a trusted node passes on to a peer, so that one that was down catches up.
  virtual std::vector<Chore> notices(bool for_trusted) const = 0;
  /// Rises whenever the notices change.
  virtual uint64_t revision() const = 0;
};

}  // namespace sherd
