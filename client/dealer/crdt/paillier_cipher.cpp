#include "client/dealer/crdt/paillier_cipher.hpp"

#include <algorithm>

#include "client/dealer/crdt/bounded_cache.hpp"
#include "client/dealer/crdt/worker.hpp"

namespace sherd::dealer {
namespace {

/// The stock grows with use, so that a dealer with no counters spends next to nothing on them.
constexpr size_t least_blinders = 16;
constexpr size_t most_blinders = 1024;
constexpr size_t most_known = 4096;

}  // namespace

PaillierCipher::PaillierCipher(std::shared_ptr<const PaillierKey> key, ByteView tenant_key, Randomness& randomness,
                               Worker& worker)
    : key_(std::move(key)),
      marks_(derive_function(tenant_key, "CRDT marks")),
      randomness_(randomness),
      worker_(worker) {
  keep_worker_busy();
}

Bytes PaillierCipher::encrypt(const crdt::Tag& tag, crdt::Type type, int64_t amount) {
  SHERD_ASSERT(!blinders_.empty());
  Bytes ciphertext = key_->encrypt(amount, mark_of(tag, type), std::move(blinders_.back()));
  blinders_.pop_back();
  ++encryptions_;
  keep_worker_busy();
  return ciphertext;
}

void PaillierCipher::decrypt(const crdt::Tag& tag, crdt::Type type, const Bytes& ciphertext, std::weak_ptr<void> asker,
                             Opened opened) {
  if (ciphertext.size() != 2 * modulus().size()) return opened(std::nullopt);
  // A slice would keep its whole frame alive.
  Request request{mark_of(tag, type), Bytes::copy_of(ciphertext.view()), std::move(asker), std::move(opened)};
  if (recall(request)) return;
  requests_.push_back(std::move(request));
  keep_worker_busy();
}

bool PaillierCipher::recall(const Request& request) const {
  const auto found = known_.find(request.mark);
  if (found == known_.end() || found->second.ciphertext != request.ciphertext) return false;
  request.opened(found->second.sum);
  return true;
}

/// Somebody waits for each decryption, so those go before blinders unless there are none left.
void PaillierCipher::keep_worker_busy() {
  while (!decrypting_ && !requests_.empty()) {
    Request request = std::move(requests_.front());
    requests_.pop_front();
    if (!request.asker.expired() && !recall(request)) post_decryption(std::move(request));
  }
  const bool wants_more = blinders_.size() < std::min(least_blinders + encryptions_, most_blinders);
  if (!blinding_ && wants_more && (!decrypting_ || !can_encrypt())) post_blinder();
}

void PaillierCipher::post_blinder() {
  blinding_ = true;
  const auto seed = std::make_shared<WipedBuffer>(key_->seed_bytes());
  randomness_.fill(seed->span());
  const auto blinder = std::make_shared<PaillierKey::Blinder>();
  worker_.post([key = key_, seed, blinder] { *blinder = key->make_blinder(seed->span()); },
               [this, blinder] {
                 blinding_ = false;
                 blinders_.push_back(std::move(*blinder));
                 keep_worker_busy();
               });
}

void PaillierCipher::post_decryption(Request request) {
  decrypting_ = true;
  const auto sum = std::make_shared<std::optional<LongSum>>();
  auto work = [key = key_, ciphertext = request.ciphertext, mark = request.mark, sum] {
    *sum = key->decrypt(ciphertext.view(), mark);
  };
  worker_.post(std::move(work), [this, sum, asked = std::move(request)] {
    if (*sum) {
      if (!known_.contains(asked.mark)) make_room(known_, asked.mark, most_known);
      known_[asked.mark] = {asked.ciphertext, **sum};
    }
    asked.opened(*sum);
    decrypting_ = false;
    keep_worker_busy();
  });
}

}  // namespace sherd::dealer
