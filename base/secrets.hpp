// User data in its two forms. They are different types so that code which serves an untrusted peer, or a disk,
// cannot be handed plaintext by mistake: a Share can be encoded into a message or a record, and a Plaintext cannot.
#pragma once

#include <tuple>

#include "base/bytes.hpp"

namespace sherd {

struct Plaintext {
  Bytes bytes;
};

struct Share {
  Bytes bytes;
  static auto fields(auto& self) { return std::tie(self.bytes); }
};

}  // namespace sherd
