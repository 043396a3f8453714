// A reliable message laid out in packets, so that its body can be written straight into them.
#pragma once

#include <algorithm>
#include <vector>

#include "link/datagram.hpp"
#include "link/datagram_port.hpp"

namespace sherd {

struct OutgoingMessage {
  Label label;
  size_t bytes = 0;
  size_t stride = 0;
  std::vector<Packet> packets;

  uint8_t* bytes_in(size_t packet) const { return packets[packet].data() + fragment_offset; }
  /// Where the message's byte at `offset` goes.
  uint8_t* at(size_t offset) const { return bytes_in(offset / stride) + offset % stride; }
  /// How many bytes from `offset` on are in the same packet.
  size_t run_at(size_t offset) const { return std::min(stride - offset % stride, bytes - offset); }

  void write(size_t offset, ByteView data) const {
    while (!data.empty()) {
      const size_t count = std::min(run_at(offset), data.size());
      std::memcpy(at(offset), data.data(), count);
      offset += count;
      data = data.subspan(count);
    }
  }
};

}  // namespace sherd
