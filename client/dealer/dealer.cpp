#include "client/dealer/dealer.hpp"

#include <algorithm>

#include "client/dealer/crdt/usher.hpp"
#include "client/dealer/dialogue.hpp"
#include "client/dealer/keyspace.hpp"

namespace sherd::dealer {

struct Dealer::Parts {
  Parts(ControlNetwork& network, Randomness& randomness, Settings given, const MakeCiphers& make_ciphers)
      : settings(std::move(given)),
        backend((settings.council ? make_byzantine_backend
                                  : make_partitioned_backend)({network, randomness, settings, inquiries, errands})),
        writes(*backend, most_integers(settings)),
        keyspace(*backend, {settings, randomness, inquiries, writes, errands},
                 [this](std::shared_ptr<Agenda> agenda) { usher->take_over(std::move(agenda)); }) {
    if (settings.replica.empty()) return;
    SHERD_ASSERT(make_ciphers != nullptr && backend->roster() != nullptr);
    // The keys may have to be written.
    backend->begin();
    usher = std::make_unique<Usher>(network, randomness, settings, *backend,
                                    make_ciphers({settings, randomness, inquiries, writes}),
                                    [this](const auto& agenda) { keyspace.attend(agenda); });
  }

  std::string describe() const { return backend->describe() + (usher ? usher->describe() : ""); }

  Settings settings;
  Inquiries inquiries;
  Errands errands;
  std::unique_ptr<Backend> backend;
  WriteQueue writes;
  Keyspace keyspace;
  /// Null without a replica.
  std::unique_ptr<Usher> usher;
  uint64_t conversations = 0;
};

Dealer::Dealer(ControlNetwork& network, Randomness& randomness, Settings settings, const MakeCiphers& make_ciphers)
    : parts_(std::make_unique<Parts>(network, randomness, std::move(settings), make_ciphers)) {}

Dealer::~Dealer() = default;

std::unique_ptr<Conversation> Dealer::open() {
  return std::make_unique<Dialogue>(
      ++parts_->conversations, parts_->settings, [&parts = *parts_] { return parts.describe(); },
      [&keyspace = parts_->keyspace](const auto& agenda) { keyspace.attend(agenda); });
}

void Dealer::export_everything(std::function<void(Export)> done) {
  parts_->backend->export_everything(std::move(done));
}

std::string Dealer::obstacle() const {
  const std::string obstacle = parts_->backend->obstacle();
  return obstacle.empty() && parts_->usher ? parts_->usher->obstacle() : obstacle;
}

std::string Dealer::misnaming() const {
  return parts_->usher && parts_->backend->obstacle().empty() ? parts_->usher->misnaming() : "";
}

bool Dealer::poll(Instant now) {
  Parts& parts = *parts_;
  parts.keyspace.set_time(now);
  bool worked = parts.backend->receive(now);
  worked |= parts.keyspace.poll();
  if (parts.usher) worked |= parts.usher->poll(now);
  worked |= parts.writes.poll(now);
  worked |= parts.backend->send(now);
  return worked;
}

Instant Dealer::deadline() const {
  return std::min(
      {parts_->backend->deadline(), parts_->keyspace.deadline(), parts_->usher ? parts_->usher->deadline() : never});
}

}  // namespace sherd::dealer
