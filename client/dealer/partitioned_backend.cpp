// The partitioned keyspace's side of a dealer.
#include <fmt/core.h>

#include <algorithm>

#include "client/dealer/backend.hpp"
#include "client/dealer/courier.hpp"
#include "client/dealer/exporter.hpp"
#include "client/dealer/read_queue.hpp"

namespace sherd::dealer {
namespace {

class PartitionedBackend final : public Backend {
 public:
  explicit PartitionedBackend(const Wiring& wiring)
      : settings_(wiring.settings),
        lines_(wiring.network, wiring.randomness, settings_,
               [this](NodeId from, partition::ToDealer&& message) { route(from, std::move(message)); }),
        courier_(lines_, wiring.randomness, settings_.coefficients),
        reads_(lines_, wiring.inquiries) {}

  bool receive(Instant now) override {
    now_ = now;
    return lines_.receive(now);
  }

  bool send(Instant now) override {
    courier_.poll(now);
    bool worked = reads_.poll(now);
    if (!exporters_.empty()) {
      worked |= exporters_.front().poll(now);
      if (exporters_.front().finished()) exporters_.pop_front();
    }
    return lines_.flush(now) || worked;
  }

  Instant deadline() const override {
    const Instant earliest = std::min({lines_.deadline(), courier_.deadline(), reads_.deadline()});
    return exporters_.empty() ? earliest : std::min(earliest, exporters_.front().deadline());
  }

  std::string obstacle() const override { return lines_.obstacle(); }

  std::string describe() const override {
    const Charter* charter = lines_.roster().charter();
    return fmt::format("serving:{:d}\r\nepoch:{}\r\nleader:{}\r\nvoters:{}\r\nvoters_reached:{}\r\n", lines_.serving(),
                       lines_.roster().epoch().value,
                       lines_.serving() ? charter->cluster.member(lines_.leader().node).name : "",
                       charter != nullptr ? charter->cluster.voters().size() : 0, lines_.reached().size());
  }

  const Roster* roster() const override { return &lines_.roster(); }

  void begin() override { courier_.begin(); }
  bool can_deal(size_t bytes) const override { return courier_.can_deal(bytes); }
  size_t drafts_in_flight() const override { return courier_.in_flight(); }
  void deal(Draft draft, Settle settle, Instant now) override {
    courier_.deal(std::move(draft), std::move(settle), now);
  }

  void export_everything(std::function<void(Export)> done) override {
    exporters_.emplace_back(lines_, settings_.deadline, std::move(done));
  }

 private:
  void route(NodeId from, partition::ToDealer&& message) {
    if (const auto* outcome = std::get_if<partition::Outcome>(&message)) {
      courier_.take(*outcome, now_);
    } else if (auto* answer = std::get_if<partition::Answer>(&message)) {
      if (!exporters_.empty()) exporters_.front().take(from, *answer);
      reads_.take(from, std::move(*answer), now_);
    } else if (const auto* listing = std::get_if<partition::Listing>(&message)) {
      if (!exporters_.empty()) exporters_.front().take(from, *listing, now_);
    }
  }

  const Settings& settings_;
  Lines lines_;
  Courier courier_;
  ReadQueue reads_;
  /// They take turns, since a node lists for one at a time.
  std::list<Exporter> exporters_;
  Instant now_{};
};

}  // namespace

std::unique_ptr<Backend> make_partitioned_backend(const Backend::Wiring& wiring) {
  return std::make_unique<PartitionedBackend>(wiring);
}

}  // namespace sherd::dealer
