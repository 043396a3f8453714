// Verifies a node's shares of one request, a few at a time, so that a long request holds nothing else up.
#pragma once

#include "protocol/byzantine/vault.hpp"

namespace sherd::byzantine {

class Inspection {
 public:
  /// The request is admitted, and has shares.
  Inspection(const Council& council, NodeId self, Deposited request)
      : council_(&council), x_(x_of(self)), request_(std::move(request)) {}

  enum class Finding { open, sound, unsound };
  /// `budget` is in verifications of one share, and what is used is taken off it.
  Finding advance(size_t& budget);
  Deposited take() { return std::move(request_); }

 private:
  const Council* council_;
  uint8_t x_;
  Deposited request_;
  bool key_verified_ = false;
  size_t verified_ = 0;
};

}  // namespace sherd::byzantine
