#include "controlplane/epochs/errand.hpp"

#include <fmt/core.h>

namespace sherd {

Errand::Errand(Target target, const ClusterId& cluster, const Tidings& tidings, ControlNetwork& network, Instant now)
    : target_(std::move(target)), keep_alive_at_(now + Line::keep_alive_every) {
  line_.open(network.connect(target_.control), now);
  send(Hello{.oldest_version = version_with_epochs, .cluster = cluster});
  send(tidings);
}

std::optional<ControlMessage> Errand::receive(Instant now) {
  ControlChannel& channel = *line_.channel;
  if (now >= keep_alive_at_) {
    keep_alive_at_ = now + Line::keep_alive_every;
    if (channel.backlog() == 0) channel.send(KeepAlive{});
  }
  while (std::optional<ControlMessage> message = channel.receive()) {
    if (!std::exchange(greeted_, true)) {
      if (std::string reason = objection(*message); !reason.empty()) channel.close(std::move(reason));
    } else if (!std::holds_alternative<KeepAlive>(*message)) {
      return message;
    }
  }
  line_.watch(now);
  return std::nullopt;
}

std::string Errand::objection(const ControlMessage& first) {
  const Identity& peer = *line_.channel->stream().peer();
  const bool is_member = peer.authority == Authority::trusted_node || peer.authority == Authority::untrusted_node;
  met_another_ =
      !is_member || peer.name != target_.name || (peer.folder ? peer.folder != target_.folder : target_.bound);
  if (met_another_)
    return fmt::format("another node, with the name {}, answers at {}", peer.name, target_.control.text());
  if (const auto* refusal = std::get_if<Refusal>(&first)) return "it refuses: " + safe_to_log(refusal->reason);
  const auto* hello = std::get_if<Hello>(&first);
  if (hello == nullptr) return "it did not say hello";
  return hello->knows_epochs() ? "" : "it runs another version of Sherd, and must be upgraded first";
}

bool Errand::flush() {
  const uint64_t received = line_.channel->bytes_received();
  const bool sent = line_.channel->flush();
  return std::exchange(bytes_at_flush_, received) != received || sent;
}

}  // namespace sherd
