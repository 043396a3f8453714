// Messages in Partitioned frames, on a control channel.
#pragma once

#include "base/codec.hpp"
#include "controlplane/line.hpp"

namespace sherd {

template <typename Message>
void send_on(ControlChannel& channel, const Message& message) {
  channel.send(Partitioned{encode(message)});
}

/// Any other kind of frame closes the channel.
inline std::optional<Bytes> contents_of(ControlMessage& frame, ControlChannel& channel) {
  if (auto* partitioned = std::get_if<Partitioned>(&frame)) return std::move(partitioned->message);
  const auto* refusal = std::get_if<Refusal>(&frame);
  channel.close(refusal != nullptr ? "it refuses: " + safe_to_log(refusal->reason) : "it sent a malformed message");
  return std::nullopt;
}

/// The next frame's contents, if it has all arrived.
inline std::optional<Bytes> receive_encoded(ControlChannel& channel) {
  std::optional<ControlMessage> frame = channel.receive();
  return frame ? contents_of(*frame, channel) : std::nullopt;
}

template <typename Message>
std::optional<Message> receive_on(ControlChannel& channel) {
  const std::optional<Bytes> encoded = receive_encoded(channel);
  if (!encoded) return std::nullopt;
  std::optional<Message> message = decode<Message>(*encoded, limits::list_bytes);
  if (!message) channel.close("it sent a malformed message");
  return message;
}

inline void refuse(ControlChannel& channel, const std::string& reason) {
  channel.send(Refusal{reason});
  channel.flush();
  channel.close(reason);
}

}  // namespace sherd
