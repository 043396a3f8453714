// The connections of the dealers that a node serves, within the limits on their number and on what they have buffered.
// No client can take more than its part of either.
#pragma once

#include <fmt/core.h>

#include <list>

#include "controlplane/framing.hpp"
#include "protocol/partition/dealer_messages.hpp"

namespace sherd {

struct DealerLine {
  Line line;
  /// Whose part of the limits it counts against.
  partition::TenantId tenant;
  partition::DealerToken token{};
  /// What had arrived by its last whole message.
  uint64_t received_whole = 0;
  /// What else is kept in memory for it.
  size_t held_bytes = 0;

  ControlChannel& channel() const { return *line.channel; }
  size_t buffered() const { return held_bytes + channel().backlog() + channel().bytes_received() - received_whole; }
};

/// The tenant for which a dealer acts, given the one that it asks for, if any. Nothing if it has been refused.
inline std::optional<std::string> tenant_for(ControlChannel& channel, const std::string& wanted) {
  const Identity& identity = *channel.stream().peer();
  if (identity.authority == Authority::administrator)
    return wanted.empty() ? std::string(partition::default_tenant) : wanted;
  if (identity.is_node()) {
    refuse(channel, fmt::format("{} is a node, and may not deal", identity.name));
  } else if (!wanted.empty() && wanted != identity.name) {
    refuse(channel, fmt::format("this certificate is for the tenant {} alone", identity.name));
  } else {
    return identity.name;
  }
  return std::nullopt;
}

template <std::derived_from<DealerLine> Dealer>
class DealerLines {
 public:
  /// Null if it is refused.
  Dealer* take(DealerLine dealer, std::string_view tenant, size_t frame_bytes) {
    // A dealer that dials again has lost the old connection, whether or not we have noticed.
    all_.remove_if([&](const Dealer& other) { return other.tenant == dealer.tenant && other.token == dealer.token; });
    // Tenants must not be able to shut out whoever could stop them.
    const bool administers = dealer.channel().stream().peer()->authority == Authority::administrator;
    if (all_.size() >= limits::dealers + (administers ? places_for_administrators : 0)) {
      refuse(dealer.channel(), fmt::format("this node has {} dealers, which is the limit", limits::dealers));
    } else if (std::cmp_greater_equal(std::ranges::count(all_, dealer.tenant, &Dealer::tenant), most_of_a_tenant)) {
      refuse(dealer.channel(),
             fmt::format("this node has {} dealers of {}, which is the limit", most_of_a_tenant, tenant));
    } else {
      dealer.channel().set_frame_limit(frame_bytes);
      return &all_.emplace_back(Dealer{std::move(dealer)});
    }
    return nullptr;
  }

  /// Gives each dealer's next messages to `handle`, for as long as `is_ready`. That closes the channel if it objects.
  template <typename Message>
  bool receive(const auto& is_ready, const auto& handle, Instant now) {
    bool worked = false;
    for (Dealer& dealer : all_) {
      ControlChannel& channel = dealer.channel();
      const uint64_t bytes_before = channel.bytes_received();
      for (int count = 0; count < messages_per_turn && is_ready(dealer) && channel.backlog() < most_backlog; ++count) {
        std::optional<Message> message = receive_on<Message>(channel);
        if (!message) break;
        worked = true;
        dealer.received_whole = channel.bytes_received();
        handle(dealer, std::move(*message));
      }
      if (!is_ready(dealer)) dealer.line.heard_at = now;
      dealer.line.watch(now);
      if (channel.bytes_received() == bytes_before) continue;
      worked = true;
      bound_buffers(dealer);
    }
    return all_.remove_if([](const Dealer& dealer) { return !dealer.channel().closed().empty(); }) != 0 || worked;
  }

  /// After anything large is sent.
  void bound_buffers(const Dealer& grown) const {
    if (grown.buffered() < most_buffered_for_a_tenant / limits::dealers) return;
    size_t total = 0;
    const Dealer* largest = &grown;
    for (const Dealer& dealer : all_) {
      if (dealer.tenant != grown.tenant || !dealer.channel().closed().empty()) continue;
      total += dealer.buffered();
      if (dealer.buffered() > largest->buffered()) largest = &dealer;
    }
    if (total > most_buffered_for_a_tenant) largest->channel().close("its tenant has too much buffered");
  }

  Instant deadline() const {
    Instant earliest = never;
    for (const Dealer& dealer : all_) earliest = std::min(earliest, dealer.line.deadline());
    return earliest;
  }

  std::list<Dealer>& all() { return all_; }
  const std::list<Dealer>& all() const { return all_; }

  /// With this much unread, a dealer is not listened to.
  static constexpr size_t most_backlog = 16 * MiB;

 private:
  static constexpr int messages_per_turn = 16;
  static constexpr size_t places_for_administrators = 16;
  static constexpr size_t most_of_a_tenant = limits::dealers / 2;
  /// Unread answers and unfinished frames, of all its connections. Past this, the one with the most is closed.
  static constexpr size_t most_buffered_for_a_tenant = 256 * MiB;

  std::list<Dealer> all_;
};

}  // namespace sherd
