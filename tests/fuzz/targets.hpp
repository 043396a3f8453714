// The fuzz targets. Each hands bytes to one family of parsers, past any checksum that would stop a mutation at the
// door, and asserts what must hold of whatever they accept.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

namespace sherd::fuzz {

struct Target {
  std::string_view name;
  /// True if the parsers accepted the input.
  bool (*run)(ByteView input);
  /// Inputs that they accept, made by the product's own encoders, so that they follow a change of format.
  std::vector<Bytes> (*seeds)();
};

Target resp_target();
Target payload_target();
Target datagram_target();
Target message_target();
Target log_target();
Target snapshot_target();
Target dealing_target();
Target replica_target();
Target crdt_target();

inline std::array<Target, 9> targets() {
  return {resp_target(),     payload_target(), datagram_target(), message_target(), log_target(),
          snapshot_target(), dealing_target(), replica_target(),  crdt_target()};
}

}  // namespace sherd::fuzz
