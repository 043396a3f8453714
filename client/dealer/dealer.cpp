#include "client/dealer/dealer.hpp"

#include <algorithm>

#include "client/dealer/dialogue.hpp"
#include "client/dealer/keyspace.hpp"

namespace sherd::dealer {

struct Dealer::Parts {
  Parts(ControlNetwork& network, Randomness& randomness, Settings given)
      : settings(std::move(given)),
        backend((settings.council ? make_byzantine_backend
                                  : make_partitioned_backend)({network, randomness, settings, inquiries, errands})),
        writes(*backend, most_integers(settings)),
        keyspace(*backend, {settings, randomness, inquiries, writes, errands}) {}

  Settings settings;
  Inquiries inquiries;
  Errands errands;
  std::unique_ptr<Backend> backend;
  WriteQueue writes;
  Keyspace keyspace;
  uint64_t conversations = 0;
};

Dealer::Dealer(ControlNetwork& network, Randomness& randomness, Settings settings)
    : parts_(std::make_unique<Parts>(network, randomness, std::move(settings))) {}

Dealer::~Dealer() = default;

std::unique_ptr<Conversation> Dealer::open() {
  return std::make_unique<Dialogue>(++parts_->conversations, parts_->settings, *parts_->backend,
                                    [&keyspace = parts_->keyspace](const auto& agenda) { keyspace.attend(agenda); });
}

void Dealer::export_everything(std::function<void(Export)> done) {
  parts_->backend->export_everything(std::move(done));
}

std::string Dealer::obstacle() const { return parts_->backend->obstacle(); }

bool Dealer::poll(Instant now) {
  Parts& parts = *parts_;
  parts.keyspace.set_time(now);
  bool worked = parts.backend->receive(now);
  worked |= parts.keyspace.poll();
  worked |= parts.writes.poll(now);
  worked |= parts.backend->send(now);
  return worked;
}

Instant Dealer::deadline() const { return std::min(parts_->backend->deadline(), parts_->keyspace.deadline()); }

}  // namespace sherd::dealer
