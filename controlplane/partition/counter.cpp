#include "controlplane/partition/counter.hpp"

#include <fmt/core.h>

#include "controlplane/framing.hpp"

namespace sherd::partition {
namespace {

constexpr int messages_per_turn = 16;
/// With this much unread, a dealer is not listened to, and its reads are not answered.
constexpr size_t most_backlog = 16 * MiB;
constexpr size_t most_dealers_of_a_tenant = limits::dealers / 2;
/// Unread answers and unfinished frames, of all its connections. Past this, the one with the most is closed.
constexpr size_t most_buffered_for_a_tenant = 256 * MiB;
constexpr size_t listing_bytes = 512 * KiB;

bool is_within_limits(const Read& read) {
  size_t tags = read.lookups.size();
  for (const Sum& sum : read.sums) tags += std::max<size_t>(sum.added.size() + sum.subtracted.size(), 1);
  return tags <= limits::dealing_keys && read.holders.size() <= limits::voters;
}

}  // namespace

void Counter::take(Line line, const DealerGreeting& greeting) {
  const Identity& identity = *line.channel->stream().peer();
  const bool administers = identity.authority == Authority::administrator;
  std::string tenant = !greeting.tenant.empty() ? greeting.tenant
                       : administers            ? std::string(default_tenant)
                                                : identity.name;
  if (identity.is_node()) return refuse(*line.channel, fmt::format("{} is a node, and may not deal", identity.name));
  if (!administers && tenant != identity.name)
    return refuse(*line.channel, fmt::format("this certificate is for the tenant {} alone", identity.name));

  const TenantId id = tenant_named(tenant);
  // A dealer that dials again has lost the old connection, whether or not we have noticed.
  dealers_.remove_if([&](const Dealer& other) { return other.tenant == id && other.token == greeting.token; });
  if (dealers_.size() >= limits::dealers)
    return refuse(*line.channel, fmt::format("this node has {} dealers, which is the limit", limits::dealers));
  if (std::cmp_greater_equal(std::ranges::count(dealers_, id, &Dealer::tenant), most_dealers_of_a_tenant)) {
    return refuse(*line.channel,
                  fmt::format("this node has {} dealers of {}, which is the limit", most_dealers_of_a_tenant, tenant));
  }
  line.channel->set_frame_limit(dealer_frame_bytes);
  dealers_.push_back({std::move(line), id, greeting.token, administers});
}

bool Counter::handle(Dealer& dealer, FromDealer message, Replica* replica, Instant now) {
  if (const auto* ping = std::get_if<Ping>(&message)) {
    dealer.bulletin_due = true;
    if (replica == nullptr) return true;
    replica->on_ping({dealer.tenant, ping->session}, now);
    if (replica->has_expired({dealer.tenant, ping->session}))
      send_on(*dealer.line.channel, ToDealer{Outcome{ping->session, 0, true}});
  } else if (auto* read = std::get_if<Read>(&message)) {
    if (!is_within_limits(*read) || (read->everything && !dealer.administers)) return false;
    if (replica != nullptr) replica->on_read(dealer.tenant, dealer.token, std::move(*read), now);
  } else if (replica != nullptr) {
    return replica->on_deal(dealer.tenant, std::get<Deal>(std::move(message)), dealer.session, now);
  }
  return true;
}

bool Counter::receive(const Serving& serving, Instant now) {
  bool worked = false;
  for (Dealer& dealer : dealers_) {
    ControlChannel& channel = *dealer.line.channel;
    const uint64_t bytes_before = channel.bytes_received();
    for (int count = 0; count < messages_per_turn && serving.has_room && channel.backlog() < most_backlog; ++count) {
      std::optional<FromDealer> message = receive_on<FromDealer>(channel);
      if (!message) break;
      worked = true;
      dealer.received_whole = channel.bytes_received();
      if (!handle(dealer, std::move(*message), serving.replica, now))
        refuse(channel, "a dealing or a read is malformed");
    }
    if (!serving.has_room) dealer.line.heard_at = now;
    dealer.line.watch(now);
    worked |= channel.bytes_received() != bytes_before;
    if (channel.bytes_received() != bytes_before) bound_buffers(dealer);
  }
  return dealers_.remove_if([](const Dealer& dealer) { return !dealer.line.channel->closed().empty(); }) != 0 || worked;
}

void Counter::bound_buffers(const Dealer& grown) {
  if (grown.buffered() < most_buffered_for_a_tenant / limits::dealers) return;
  size_t total = 0;
  const Dealer* largest = &grown;
  for (const Dealer& dealer : dealers_) {
    if (dealer.tenant != grown.tenant || !dealer.line.channel->closed().empty()) continue;
    total += dealer.buffered();
    if (dealer.buffered() > largest->buffered()) largest = &dealer;
  }
  if (total > most_buffered_for_a_tenant) largest->line.channel->close("its tenant has too much buffered");
}

void Counter::conclude(const SessionKey& session, const Outcome& outcome) {
  for (Dealer& dealer : dealers_) {
    if (dealer.tenant == session.tenant && dealer.session == session.session)
      send_on(*dealer.line.channel, ToDealer{outcome});
  }
}

void Counter::answer(const Peek& peek, const Answer& answer, Holder& holder) {
  const auto dealer = std::ranges::find_if(
      dealers_, [&](const Dealer& each) { return each.tenant == peek.tenant && each.token == peek.dealer; });
  if (dealer == dealers_.end() || dealer->line.channel->backlog() >= most_backlog) return;
  send_on(*dealer->line.channel, ToDealer{answer});
  bound_buffers(*dealer);
  if (!peek.read.everything || !answer.current || !dealer->administers) return;
  dealer->listing = holder.open_cursor();
  dealer->listing_ticket = answer.ticket;
}

void Counter::list(Dealer& dealer, Holder* holder) {
  ControlChannel& channel = *dealer.line.channel;
  if (holder == nullptr || !holder->catalog().has_opened(dealer.listing))
    return refuse(channel, "this node's records were replaced while it listed them");
  if (channel.backlog() >= listing_bytes) return;
  Listing piece{dealer.listing_ticket, holder->catalog().read(*dealer.listing, listing_bytes)};
  piece.last = piece.records.empty();
  if (piece.last) dealer.listing.reset();
  send_on(channel, ToDealer{std::move(piece)});
}

bool Counter::flush(const Bulletin& bulletin, const Charter* charter, const Serving& serving) {
  bool worked = false;
  for (Dealer& dealer : dealers_) {
    const bool new_epoch = std::exchange(dealer.told_epoch, bulletin.epoch) != bulletin.epoch;
    const bool new_role = std::exchange(dealer.told_leading, bulletin.leading) != bulletin.leading;
    if (std::exchange(dealer.bulletin_due, false) || new_epoch || new_role) {
      Bulletin own = bulletin;
      if (new_epoch && charter != nullptr) own.charter = *charter;
      send_on(*dealer.line.channel, ToDealer{std::move(own)});
    }
    if (dealer.listing) list(dealer, serving.holder);
    worked |= dealer.line.channel->flush();
  }
  return worked;
}

Instant Counter::deadline() const {
  Instant earliest = never;
  for (const Dealer& dealer : dealers_) earliest = std::min(earliest, dealer.line.deadline());
  return earliest;
}

}  // namespace sherd::partition
