#include "controlplane/partition/counter.hpp"

#include <fmt/core.h>

#include "controlplane/framing.hpp"

namespace sherd::partition {
namespace {

constexpr size_t listing_bytes = 512 * KiB;

bool is_within_limits(const Read& read) {
  size_t tags = read.lookups.size();
  for (const Sum& sum : read.sums) tags += std::max<size_t>(sum.added.size() + sum.subtracted.size(), 1);
  return tags <= limits::dealing_keys && read.holders.size() <= limits::voters;
}

}  // namespace

void Counter::take(Line line, const DealerGreeting& greeting) {
  const std::optional<std::string> tenant = tenant_for(*line.channel, greeting.tenant);
  if (!tenant) return;
  if (Dealer* dealer =
          dealers_.take({std::move(line), tenant_named(*tenant), greeting.token}, *tenant, dealer_frame_bytes))
    dealer->administers = dealer->channel().stream().peer()->authority == Authority::administrator;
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
  const auto on_message = [&](Dealer& dealer, FromDealer message) {
    if (!handle(dealer, std::move(message), serving.replica, now))
      refuse(dealer.channel(), "a dealing or a read is malformed");
  };
  return dealers_.receive<FromDealer>([&](const Dealer&) { return serving.has_room; }, on_message, now);
}

void Counter::conclude(const SessionKey& session, const Outcome& outcome) {
  for (Dealer& dealer : dealers_.all()) {
    if (dealer.tenant == session.tenant && dealer.session == session.session)
      send_on(*dealer.line.channel, ToDealer{outcome});
  }
}

void Counter::answer(const Peek& peek, const Answer& answer, Holder& holder) {
  const auto dealer = std::ranges::find_if(
      dealers_.all(), [&](const Dealer& each) { return each.tenant == peek.tenant && each.token == peek.dealer; });
  if (dealer == dealers_.all().end() || dealer->line.channel->backlog() >= DealerLines<Dealer>::most_backlog) return;
  send_on(*dealer->line.channel, ToDealer{answer});
  dealers_.bound_buffers(*dealer);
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
  for (Dealer& dealer : dealers_.all()) {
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

}  // namespace sherd::partition
