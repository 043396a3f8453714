// A Byzantine cluster's side of a dealer. Writes, reads and errands are all requests of one session.
#include "client/dealer/backend.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/dealer/byzantine/draft_writer.hpp"
#include "client/dealer/byzantine/errand_runner.hpp"
#include "client/dealer/byzantine/readings.hpp"

namespace sherd::dealer {
namespace {

/// The rest of the session's window is left to reads and errands.
constexpr size_t most_drafts_in_flight = limits::open_dealings / 2;

class ByzantineBackend final : public Backend {
 public:
  explicit ByzantineBackend(const Wiring& wiring)
      : council_(*wiring.settings.council),
        lines_(wiring.network, wiring.randomness, wiring.settings,
               [this](NodeId from, byzantine::Outcome&& outcome, size_t bytes) {
                 readings_.take(from, outcome, bytes);
                 sequencer_.take(from, outcome, now_);
               }),
        sequencer_(lines_, wiring.randomness, wiring.settings),
        writer_(lines_, sequencer_, wiring.randomness, wiring.settings),
        readings_(lines_, sequencer_, wiring.inquiries, council_),
        errands_(sequencer_, wiring.errands) {}

  bool receive(Instant now) override {
    now_ = now;
    const bool worked = lines_.receive(now);
    return readings_.deliver(now) || worked;
  }

  bool send(Instant now) override {
    bool worked = writer_.poll(now);
    worked |= readings_.ask(now);
    worked |= errands_.poll(now);
    sequencer_.poll(now);
    for (const auto& done : std::exchange(exports_, {})) done({"a Byzantine cluster offers no export"});
    return lines_.flush(now) || worked;
  }

  Instant deadline() const override {
    if (!exports_.empty()) return now_;
    return std::min({lines_.deadline(), sequencer_.deadline(), writer_.deadline(), readings_.deadline()});
  }

  std::string obstacle() const override { return lines_.obstacle(); }

  std::string why_slow() const override {
    if (sequencer_.turned_down()) {
      return fmt::format("the nodes begin no session for this dealer. A client may have {}, and all together {}",
                         limits::client_sessions, limits::dealer_sessions);
    }
    return readings_.lacks_shares() ? "too few of the nodes that answer hold a share of what is read" : "";
  }

  std::string describe() const override {
    std::string caught;
    for (const NodeId node : lines_.offenders())
      caught.append(caught.empty() ? "" : ",").append(council_.name_of(node));
    const bool serving = obstacle().empty();
    const DraftWriter::Counts& counts = writer_.counts();
    return fmt::format(
        "serving:{:d}\r\nepoch:1\r\nleader:{}\r\nvoters:{}\r\nvoters_reached:{}\r\nchecking:{}\r\ncaught:{}\r\n"
        "bare_writes:{}\r\ncommitted_writes:{}\r\nwrites_dealt_again:{}\r\n",
        serving, serving ? council_.name_of(council_.primary_of(lines_.view())) : "", council_.size(),
        lines_.reached().size(),
        council_.constitution().checking == byzantine::Checking::quorum ? "quorum" : "commitments", caught, counts.bare,
        counts.committed, counts.dealt_again);
  }

  void begin() override { sequencer_.begin(); }
  bool can_deal(size_t bytes) const override {
    return writer_.in_flight() < most_drafts_in_flight && sequencer_.has_room(bytes);
  }
  size_t drafts_in_flight() const override { return writer_.in_flight(); }
  void deal(Draft draft, Settle settle, Instant now) override {
    writer_.deal(std::move(draft), std::move(settle), now);
  }

  void export_everything(std::function<void(Export)> done) override { exports_.push_back(std::move(done)); }

 private:
  const byzantine::Council& council_;
  CouncilLines lines_;
  Sequencer sequencer_;
  DraftWriter writer_;
  Readings readings_;
  ErrandRunner errands_;
  /// They wait only to be refused.
  std::vector<std::function<void(Export)>> exports_;
  Instant now_{};
};

}  // namespace

std::unique_ptr<Backend> make_byzantine_backend(const Backend::Wiring& wiring) {
  return std::make_unique<ByzantineBackend>(wiring);
}

}  // namespace sherd::dealer
