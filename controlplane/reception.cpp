#include "controlplane/reception.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "controlplane/sessions.hpp"

namespace sherd {
namespace {

bool is_of_another_epoch(const Hello& hello, const Tidings& own) {
  const std::optional<Cluster> cluster = decode<Cluster>(hello.configuration);
  return cluster && (!own.charter || own.charter->epoch() != cluster->epoch);
}

}  // namespace

bool Reception::receive(Instant now) {
  bool worked = false;
  if (std::unique_ptr<ControlStream> stream = network_.accept()) {
    admit(std::move(stream), now);
    worked = true;
  }
  for (Guest& guest : guests_) worked |= tend(guest, now);
  guests_.remove_if([](const Guest& guest) { return guest.line.channel == nullptr; });
  return worked;
}

void Reception::admit(std::unique_ptr<ControlStream> stream, Instant now) {
  if (guests_.size() == limits::guest_connections) {
    const auto stranger = std::ranges::find(guests_, false, &Guest::greeted);
    guests_.erase(stranger != guests_.end() ? stranger : guests_.begin());
  }
  guests_.emplace_back(Guest{++last_id_}).line.open(std::move(stream), now);
}

bool Reception::tend(Guest& guest, Instant now) {
  ControlChannel& channel = *guest.line.channel;
  const uint64_t bytes_before = channel.bytes_received();
  std::optional<ControlMessage> message = channel.backlog() == 0 ? channel.receive() : std::nullopt;
  guest.line.watch(now);
  if (message && !guest.greeted && std::holds_alternative<Hello>(*message)) {
    greet(guest, std::get<Hello>(*message), now);
    if (guest.line.channel == nullptr) return true;
  } else if (message && !guest.greeted && std::holds_alternative<Partitioned>(*message)) {
    owner_.on_partitioned(std::exchange(guest.line, {}), std::get<Partitioned>(*message), now);
    return true;
  } else if (message && guest.greeted && std::holds_alternative<KeepAlive>(*message)) {
    channel.send(KeepAlive{});
  } else if (message &&
             !(guest.greeted && owner_.on_call(guest.id, *channel.stream().peer(), std::move(*message), now))) {
    channel.close("it sent a message that its role does not allow");
  }
  if (channel.closed().empty()) return message || channel.bytes_received() != bytes_before;

  if (!guest.greeted) {
    ++refused_;
    if (std::exchange(last_refusal_, channel.closed()) != channel.closed()) {
      log::warning("refused a control connection from {}: {}", channel.stream().peer_address().text(), last_refusal_);
    }
  }
  guest.line = {};
  return true;
}

void Reception::greet(Guest& guest, const Hello& hello, Instant now) {
  ControlChannel& channel = *guest.line.channel;
  const Identity& identity = *channel.stream().peer();
  Sessions* sessions = owner_.sessions();
  std::string reason = find_mismatch(hello, identity, cluster_, name_);
  if (identity.authority == Authority::tenant) reason = fmt::format("{} is a tenant, and may only deal", identity.name);
  const bool on_errand =
      hello.knows_epochs() && hello.configuration.empty() && identity.authority != Authority::untrusted_node;
  const bool calls = identity.authority == Authority::administrator || on_errand;
  if (reason.empty() && !calls) {
    if (const Tidings own = owner_.tidings(); hello.knows_epochs() && is_of_another_epoch(hello, own)) {
      channel.send(own);
      channel.flush();
      guest.line = {};
      return;
    }
    reason = sessions != nullptr ? sessions->objection(hello, identity) : fmt::format("{} is not a member", name_);
  }
  // Only a Hello is sure to be understood by another version.
  const Hello own = sessions != nullptr ? sessions->hello() : Hello{.cluster = cluster_};
  reason.empty() || !hello.understood() ? channel.send(own) : channel.send(Refusal{reason});
  channel.flush();
  if (!reason.empty()) return channel.close(std::move(reason));
  guest.greeted = true;
  calls ? channel.set_frame_limit(limits::frame_bytes) : sessions->take(std::exchange(guest.line, {}), hello, now);
}

ControlChannel* Reception::channel_to(CallerId caller) {
  const auto guest = std::ranges::find(guests_, caller, &Guest::id);
  return guest == guests_.end() ? nullptr : guest->line.channel.get();
}

void Reception::send(CallerId caller, const ControlMessage& message) {
  if (ControlChannel* channel = channel_to(caller)) channel->send(message);
}

bool Reception::flush() {
  bool worked = false;
  for (Guest& guest : guests_) {
    if (!guest.line.channel->flush()) continue;
    worked = true;
    // A caller is not read from while it has something to read, so taking that is its sign of life.
    guest.line.bytes_heard = UINT64_MAX;
  }
  return worked;
}

Instant Reception::deadline() const {
  Instant earliest = never;
  for (const Guest& guest : guests_) earliest = std::min(earliest, guest.line.deadline());
  return earliest;
}

}  // namespace sherd
