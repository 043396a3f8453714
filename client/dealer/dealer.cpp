#include "client/dealer/dealer.hpp"

#include <algorithm>

#include "client/dealer/dialogue.hpp"
#include "client/dealer/exporter.hpp"
#include "client/dealer/keyspace.hpp"

namespace sherd::dealer {

struct Dealer::Parts {
  Parts(ControlNetwork& network, Randomness& randomness, Settings given)
      : settings(std::move(given)),
        lines(network, randomness, settings,
              [this](NodeId from, partition::ToDealer&& message) { route(from, std::move(message)); }),
        courier(lines, randomness, settings.coefficients),
        writes(courier),
        reads(lines),
        keyspace(settings, randomness, lines, courier, reads, writes) {}

  void route(NodeId from, partition::ToDealer&& message) {
    if (const auto* outcome = std::get_if<partition::Outcome>(&message)) {
      courier.take(*outcome, now);
    } else if (auto* answer = std::get_if<partition::Answer>(&message)) {
      if (!exporters.empty()) exporters.front().take(from, *answer);
      reads.take(from, std::move(*answer), now);
    } else if (const auto* listing = std::get_if<partition::Listing>(&message)) {
      if (!exporters.empty()) exporters.front().take(from, *listing, now);
    }
  }

  Settings settings;
  Lines lines;
  Courier courier;
  WriteQueue writes;
  ReadQueue reads;
  Keyspace keyspace;
  /// They take turns, since a node lists for one at a time.
  std::list<Exporter> exporters;
  Instant now{};
  uint64_t conversations = 0;
};

Dealer::Dealer(ControlNetwork& network, Randomness& randomness, Settings settings)
    : parts_(std::make_unique<Parts>(network, randomness, std::move(settings))) {}

Dealer::~Dealer() = default;

std::unique_ptr<Conversation> Dealer::open() {
  return std::make_unique<Dialogue>(++parts_->conversations, parts_->settings, parts_->lines,
                                    [&keyspace = parts_->keyspace](const auto& agenda) { keyspace.attend(agenda); });
}

void Dealer::export_everything(std::function<void(Export)> done) {
  parts_->exporters.emplace_back(parts_->lines, parts_->settings.deadline, std::move(done));
}

std::string Dealer::obstacle() const { return parts_->lines.obstacle(); }

bool Dealer::poll(Instant now) {
  Parts& parts = *parts_;
  parts.now = now;
  parts.keyspace.set_time(now);
  bool worked = parts.lines.receive(now);
  worked |= parts.keyspace.poll();
  parts.courier.poll(now);
  worked |= parts.writes.poll(now);
  worked |= parts.reads.poll(now);
  if (!parts.exporters.empty()) {
    worked |= parts.exporters.front().poll(now);
    if (parts.exporters.front().finished()) parts.exporters.pop_front();
  }
  worked |= parts.lines.flush(now);
  return worked;
}

Instant Dealer::deadline() const {
  const Parts& parts = *parts_;
  const Instant earliest =
      std::min({parts.lines.deadline(), parts.courier.deadline(), parts.reads.deadline(), parts.keyspace.deadline()});
  return parts.exporters.empty() ? earliest : std::min(earliest, parts.exporters.front().deadline());
}

}  // namespace sherd::dealer
