// Counters under the tenant's Paillier key. The worker decrypts, and makes blinders ahead of need, so the dealer's own
// thread only multiplies. A counter's mark is S2V of its tag and its type.
#pragma once

#include <deque>

#include "client/dealer/crdt/sealer.hpp"
#include "sharing/paillier_key.hpp"

namespace sherd::dealer {

class PaillierCipher final : public CounterCipher {
 public:
  PaillierCipher(std::shared_ptr<const PaillierKey> key, ByteView tenant_key, Randomness& randomness, Worker& worker);

  const Bytes& modulus() const override { return key_->modulus(); }
  bool can_encrypt() const override { return blinders_.size() >= 2; }
  Bytes encrypt(const crdt::Tag& tag, crdt::Type type, int64_t amount) override;
  void decrypt(const crdt::Tag& tag, crdt::Type type, const Bytes& ciphertext, std::weak_ptr<void> asker,
               Opened opened) override;

 private:
  struct Request {
    Mark mark;
    Bytes ciphertext;
    std::weak_ptr<void> asker;
    Opened opened;
  };
  struct Known {
    Bytes ciphertext;
    LongSum sum = 0;
  };

  Mark mark_of(const crdt::Tag& tag, crdt::Type type) { return marks_->iv_of(followed_by(tag, type)); }
  void keep_worker_busy();
  void post_blinder();
  void post_decryption(Request request);
  bool recall(const Request& request) const;

  std::shared_ptr<const PaillierKey> key_;
  std::unique_ptr<AesSiv> marks_;
  Randomness& randomness_;
  Worker& worker_;
  std::vector<PaillierKey::Blinder> blinders_;
  size_t encryptions_ = 0;
  bool blinding_ = false;
  bool decrypting_ = false;
  std::deque<Request> requests_;
  /// What was last decrypted for each counter, so that reading it again costs nothing until it changes.
  std::unordered_map<Mark, Known, TagHash> known_;
};

}  // namespace sherd::dealer
