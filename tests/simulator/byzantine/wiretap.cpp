#include "tests/simulator/byzantine/wiretap.hpp"

#include "base/overloaded.hpp"
#include "tests/simulator/byzantine/audit.hpp"
#include "tests/simulator/byzantine/rogue.hpp"
#include "tests/simulator/dealt/unframer.hpp"

namespace sherd::byzantine::simulated {
namespace {

std::optional<Cue> cue_of(const Consensus& message) {
  using Found = std::optional<Cue>;
  return std::visit(Overloaded{
                        [](const Attestation&) -> Found { return Cue::attestation; },
                        [](const PrePrepare&) -> Found { return Cue::proposal; },
                        [](const Prepare&) -> Found { return Cue::prepare; },
                        [](const Commit&) -> Found { return Cue::commit; },
                        [](const Checkpoint&) -> Found { return Cue::checkpoint; },
                        [](const ViewChange&) -> Found { return Cue::view_change; },
                        [](const NewView&) -> Found { return Cue::new_view; },
                        [](const CoinShares&) -> Found { return Cue::coin; },
                        [](const WantState&) -> Found { return Cue::transfer; },
                        [](const auto&) -> Found { return std::nullopt; },
                    },
                    message);
}

/// Any messages in it were seen when they went to the ferry.
bool is_of_a_lane(ByteView frame) {
  return frame[0] == ControlMessage(LinkOffer{}).index() || frame[0] == ControlMessage(Cargo{}).index();
}

std::string details_of(const auto& message) {
  std::string text;
  if constexpr (requires { message.view; }) text += fmt::format(" view {}", message.view.value);
  if constexpr (requires { message.slot; }) text += fmt::format(" slot {}", message.slot.value);
  if constexpr (requires { message.ticket; }) text += fmt::format(" ticket {}", message.ticket);
  if constexpr (requires { message.stable.slot; }) text += fmt::format(" stable {}", message.stable.slot.value);
  if constexpr (requires { message.bare_through; })
    text += fmt::format(" through {} and {}, {} silent", message.bare_through.value, message.committed_through.value,
                        message.silent.size());
  if constexpr (requires { message.wish; })
    text += fmt::format("{} wish {} executed {} stable {}{}", message.begun ? "" : " (not begun)", message.wish.value,
                        message.executed.value, message.stable.value, message.stalled ? " stalled" : "");
  const auto list = [&](const auto& headers) {
    for (const Header& header : headers)
      text += fmt::format(" {:.4}:{:x}#{}/{}", header.owner.client.name, header.owner.session.random & 0xfff,
                          header.sequence, static_cast<int>(header.purpose));
  };
  if constexpr (requires { message.headers; }) list(message.headers);
  if constexpr (requires { message.batch.requests; }) {
    list(message.batch.requests);
    if (message.batch.tidying) text += " tidying";
  }
  return text;
}

}  // namespace

std::function<void(ByteView)> Wiretap::make_tap(HostId from, HostId to) {
  // A dealer is not greeted back.
  return [this, from, to, greeted = Fleet::is_client(to),
          stream = std::make_shared<sim::dealt::Unframer>()](ByteView bytes) mutable {
    fleet_.trace(bytes);
    stream->feed(bytes, [&](ByteView frame) {
      const std::optional<ByteView> message = sim::dealt::partitioned_in(frame);
      if (!message && is_of_a_lane(frame)) return;
      if (!message && to != Rogue::host)
        fleet_.record.fail("wire", "host {} refuses host {}, or is malformed", from, to);
      if (!message) return fleet_.record.count(Feat::deal_refused);
      if (std::exchange(greeted, true)) note(from, to, Bytes::copy_of(*message));
    });
  };
}

void Wiretap::read_frames() {
  // The liars may answer at once, which adds frames.
  while (!frames_.empty()) {
    const std::vector<Frame> frames = std::exchange(frames_, {});
    for (auto frame = frames.begin(); frame != frames.end(); ++frame) {
      if (Fleet::is_client(frame->from)) {
        from_client(*frame);
      } else if (Fleet::is_client(frame->to)) {
        to_client(*frame);
      } else {
        between_nodes(*frame, std::any_of(frames.begin(), frame, [&](const Frame& earlier) {
          return earlier.from == frame->from && earlier.message == frame->message;
        }));
      }
    }
  }
  leaks_.check_sums();
}

void Wiretap::from_client(const Frame& frame) {
  if (text_of(frame.message.view()).find(sim::plaintext_mark) != std::string_view::npos)
    fleet_.record.fail("privacy", "{} was sent plaintext", fleet_.machine(frame.to).name);
  if (!fleet_.live_dealers.contains(frame.from)) return;
  std::visit(Overloaded{
                 [&](const Ping& ping) { sessions_[frame.from] = ping.session; },
                 [&](const Deal& deal) {
                   sessions_[frame.from] = deal.session;
                   const std::pair request(deal.session, deal.sequence);
                   const Purpose purpose = decode<Body>(deal.body).value().purpose();
                   if (purpose == Purpose::bare_write) bare_.insert(request);
                   if (purpose == Purpose::write && bare_.contains(request) && redealt_.insert(request).second)
                     fleet_.record.count(Feat::redeal);
                   fleet_.narrate("  dealer {} > {}: {:x}#{}/{}", frame.from, fleet_.machine(frame.to).name,
                                  deal.session.random & 0xfff, deal.sequence, static_cast<int>(purpose));
                   if (fleet_.machine(frame.to).lies) cabal_.overhear(frame.from, deal);
                   on_cue(Cue::deal, frame.from);
                 },
                 [&](const Complaint& complaint) {
                   fleet_.record.count(Feat::complaint);
                   if (!fleet_.plan.liars.contains(complaint.node))
                     fleet_.record.fail("accusations", "dealer {} accuses b{} of offence {}", frame.from,
                                        complaint.node.value, static_cast<int>(complaint.offence));
                 },
             },
             decode<FromDealer>(frame.message).value());
}

void Wiretap::to_client(const Frame& frame) {
  const Machine& sender = fleet_.machine(frame.from);
  if (sender.lies) return;
  const ToDealer message = decode<ToDealer>(frame.message).value();
  const auto* outcome = std::get_if<Outcome>(&message);
  if (outcome == nullptr) return;
  fleet_.narrate("  {} > dealer {}: {:x}#{}{}{}", sender.name, frame.to, outcome->session.random & 0xfff,
                 outcome->sequence, outcome->verdict ? "" : " over", outcome->reading ? " reading" : "");
  minutes_.on_outcome(sender.self(), *outcome);
}

void Wiretap::between_nodes(const Frame& frame, bool repeated) {
  const Machine& sender = fleet_.machine(frame.from);
  const Machine& receiver = fleet_.machine(frame.to);
  const bool overheard = receiver.lies && !sender.lies;
  const bool is_consensus = frame.message.data()[0] == 0;
  if (repeated && is_consensus && !overheard && !fleet_.narrate.verbose()) return;
  const PeerMessage message = decode<PeerMessage>(frame.message).value();
  if (fleet_.narrate.verbose()) narrate(frame, message);
  if (overheard) cabal_.overhear(message);
  if (const auto* mending = std::get_if<Mending>(&message)) {
    leaks_.on_message(sender.self(), receiver.self(), *mending);
    if (!sender.lies) on_cue(Cue::help, sender.id);
  }
  if (!is_consensus || repeated) return;
  const auto& consensus = std::get<Consensus>(message);
  if (const auto* proposal = std::get_if<PrePrepare>(&consensus)) minutes_.on_proposal(*proposal);
  if (sender.lies) return;
  minutes_.on_message(sender.self(), consensus);
  audit(fleet_, sender, consensus);
  if (std::holds_alternative<FetchedBody>(consensus)) fleet_.record.count(Feat::fetched_body);
  if (const std::optional<Cue> cue = cue_of(consensus)) on_cue(*cue, sender.id);
}

void Wiretap::narrate(const Frame& frame, const PeerMessage& message) const {
  constexpr auto of_consensus = std::to_array<std::string_view>(
      {"Attestation", "Survey", "Evidence", "PrePrepare", "Prepare", "Commit", "CoinShares", "Checkpoint", "Stable",
       "ViewChange", "NewView", "Pulse", "Executed", "WantBodies", "FetchedBody", "WantState", "Manifest", "Branches"});
  constexpr auto of_mending =
      std::to_array<std::string_view>({"WantHelp", "Help", "WantBlinds", "Blinds", "BlindedHelp"});
  static_assert(of_consensus.size() == std::variant_size_v<Consensus> &&
                of_mending.size() == std::variant_size_v<Mending>);
  const auto tell = [](const auto& names, const auto& variant) {
    return std::string(names.at(variant.index())) +
           std::visit([](const auto& each) { return details_of(each); }, variant);
  };
  fleet_.narrate("  {} > {}: {:.200}", fleet_.machine(frame.from).name, fleet_.machine(frame.to).name,
                 std::visit(Overloaded{
                                [&](const Consensus& each) { return tell(of_consensus, each); },
                                [&](const Mending& each) { return tell(of_mending, each); },
                                [](const Deal& deal) { return fmt::format("Contribution {}", deal.sequence); },
                            },
                            message));
}

bool Wiretap::is_live(const Session& session) const {
  return std::ranges::any_of(
      sessions_, [&](const auto& each) { return each.second == session && fleet_.live_dealers.contains(each.first); });
}

}  // namespace sherd::byzantine::simulated
