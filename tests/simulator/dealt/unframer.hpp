// Cuts one direction of a control stream into its frames.
#pragma once

#include "base/codec.hpp"
#include "protocol/control_messages.hpp"

namespace sherd::sim::dealt {

inline uint8_t partitioned_index() { return static_cast<uint8_t>(ControlMessage(Partitioned{}).index()); }

/// What a frame holds, if it is a Partitioned one.
inline std::optional<ByteView> partitioned_in(ByteView frame) {
  Reader reader(frame);
  const auto index = reader.read<uint8_t>();
  const auto message = reader.read<ByteView>();
  return reader.finished() && index == partitioned_index() ? std::optional(message) : std::nullopt;
}

inline Buffer frame_around(ByteView message) {
  Buffer frame;
  Writer{frame}(partitioned_index(), message);
  return frame;
}

class Unframer {
 public:
  /// Calls `on_frame` with each encoded ControlMessage that these bytes complete.
  template <typename OnFrame>
  void feed(ByteView bytes, OnFrame on_frame) {
    constexpr size_t length_bytes = sizeof(uint32_t);
    held_.append(bytes);
    ByteView rest = held_.view();
    while (rest.size() >= length_bytes && rest.size() - length_bytes >= load<uint32_t>(rest.data())) {
      const ByteView frame = rest.subspan(length_bytes, load<uint32_t>(rest.data()));
      rest = rest.subspan(length_bytes + frame.size());
      on_frame(frame);
    }
    held_.erase_front(held_.size() - rest.size());
  }

 private:
  Buffer held_;
};

}  // namespace sherd::sim::dealt
