#include "controlplane/byzantine/desk.hpp"

#include "base/overloaded.hpp"

namespace sherd::byzantine {
namespace {

/// A few milliseconds' worth, after which peers are listened to again.
constexpr size_t verifications_per_turn = 32;

}  // namespace

void Desk::take(Line line, const partition::CouncilGreeting& greeting) {
  const Identity identity = *line.channel->stream().peer();
  if (identity.is_node()) return refuse(*line.channel, fmt::format("{} is a node, and may not deal", identity.name));
  if (greeting.council != around_.council.id())
    return refuse(*line.channel, "the dealer has another constitution than this node");
  const bool administers = identity.authority == Authority::administrator;
  const Client client{administers ? Client::Role::administrator : Client::Role::tenant, identity.name};
  const partition::TenantId id = partition::tenant_named(text_of(encode(client).view()));
  if (Dealer* dealer = dealers_.take({std::move(line), id, greeting.token}, client.name, dealer_frame_bytes))
    dealer->key.client = client;
}

bool Desk::receive(Replica& replica, bool has_room) {
  std::list<Dealer>& all = dealers_.all();
  verifications_ = verifications_per_turn;
  for (Dealer& dealer : all) inspect(dealer, replica);
  const auto is_ready = [&](const Dealer& dealer) { return has_room && !dealer.inspection; };
  const auto on_message = [&](Dealer& dealer, FromDealer message) { handle(dealer, std::move(message), replica); };
  const bool worked = dealers_.receive<FromDealer>(is_ready, on_message, around_.now);
  // Another gets the first of the next turn's verifications.
  if (verifications_ == 0 && !all.empty()) all.splice(all.end(), all, all.begin());
  return worked || verifications_ != verifications_per_turn;
}

void Desk::handle(Dealer& dealer, FromDealer message, Replica& replica) {
  std::visit(Overloaded{
                 [&](const Ping& ping) {
                   dealer.bulletin_due = true;
                   dealer.key.session = ping.session;
                   replica.on_ping(dealer.key);
                 },
                 [&](Deal& deal) {
                   dealer.key.session = deal.session;
                   Replica::Receipt receipt = replica.on_deal(dealer.key.client, std::move(deal));
                   if (receipt.malformed) return refuse(dealer.channel(), "a request is malformed");
                   dealer.inspection = std::move(receipt.inspection);
                   inspect(dealer, replica);
                 },
                 [&](const Complaint& complaint) {
                   const bool is_dealers_to_see =
                       complaint.offence == Offence::wrong_share || complaint.offence == Offence::wrong_answer;
                   if (!around_.council.has(complaint.node) || !is_dealers_to_see)
                     return refuse(dealer.channel(), "a complaint is malformed");
                   around_.accuse(complaint.node, complaint.offence, dealer.key.client.name);
                 },
             },
             message);
}

void Desk::inspect(Dealer& dealer, Replica& replica) {
  if (!dealer.inspection || verifications_ == 0) return;
  const Inspection::Finding finding = dealer.inspection->advance(verifications_);
  if (finding == Inspection::Finding::open) return;
  finding == Inspection::Finding::sound
      ? replica.store(dealer.inspection->take())
      : refuse(dealer.channel(), "the shares of a request do not match its commitments");
  dealer.inspection.reset();
}

bool Desk::attends(const SessionKey& session) const {
  return std::ranges::count(dealers_.all(), session, &Dealer::key) != 0;
}

void Desk::conclude(const SessionKey& session, const Outcome& outcome) {
  for (Dealer& dealer : dealers_.all()) {
    if (dealer.key != session || !dealer.channel().closed().empty()) continue;
    send_on(dealer.channel(), ToDealer{outcome});
    dealers_.bound_buffers(dealer);
  }
}

bool Desk::flush(const Replica& replica) {
  bool worked = false;
  for (Dealer& dealer : dealers_.all()) {
    if (std::exchange(dealer.bulletin_due, false)) send_on(dealer.channel(), ToDealer{replica.bulletin(dealer.key)});
    worked |= dealer.channel().flush();
  }
  return worked;
}

}  // namespace sherd::byzantine
