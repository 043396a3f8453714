// The partitioned log's messages on a control channel.
#pragma once

#include "base/codec.hpp"
#include "controlplane/line.hpp"

namespace sherd::partition {

template <typename Message>
void send_on(ControlChannel& channel, const Message& message) {
  channel.send(Partitioned{encode(message)});
}

/// The next message, if it has all arrived. Anything else closes the channel.
template <typename Message>
std::optional<Message> receive_on(ControlChannel& channel) {
  const std::optional<ControlMessage> frame = channel.receive();
  if (!frame) return std::nullopt;
  const auto* partitioned = std::get_if<Partitioned>(&*frame);
  std::optional<Message> message = partitioned != nullptr ? decode<Message>(partitioned->message) : std::nullopt;
  if (const auto* refusal = std::get_if<Refusal>(&*frame)) channel.close("it refuses: " + safe_to_log(refusal->reason));
  if (!message) channel.close("it sent a malformed message");
  return message;
}

inline void refuse(ControlChannel& channel, const std::string& reason) {
  channel.send(Refusal{reason});
  channel.flush();
  channel.close(reason);
}

}  // namespace sherd::partition
