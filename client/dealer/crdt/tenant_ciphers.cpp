// Gets the tenant's key and then its Paillier key, whose record holds the two primes. Only this needs a quorum.
#include "client/dealer/crdt/paillier_cipher.hpp"
#include "client/dealer/crdt/worker.hpp"
#include "client/dealer/tenant_key.hpp"

namespace sherd::dealer {
namespace {

constexpr Duration pause_after_failure = 1s;
/// The search for primes goes in short steps, since closing a dealer and fork() both wait for one.
constexpr size_t candidates_per_step = 32;

class TenantCiphers final : public Ciphers {
 public:
  TenantCiphers(const KeyStore& store, Worker& worker)
      : randomness_(store.randomness),
        worker_(worker),
        tenant_key_(store.reads, store.writes, randomness_, store.settings.tenant,
                    [this](std::string_view error) { note(error); }),
        paillier_record_(store.reads, store.writes, store.settings.tenant, tag_of_paillier_key,
                         {[this] { make_primes(); }, [this](ByteView primes) { return accept(primes); },
                          [this](std::string_view error) { note(error); }}),
        primes_(store.settings.paillier_bits / 8) {
    SHERD_ASSERT(PaillierKey::is_size(store.settings.paillier_bits));
  }

  ValueCipher* values() override { return sealer_ ? &*sealer_ : nullptr; }
  CounterCipher* counters() override { return paillier_ ? &*paillier_ : nullptr; }
  std::string_view failure() const override { return failure_; }

  bool poll(Instant now) override {
    const bool has_news = std::exchange(has_news_, false);
    if (has_news && !paillier_) fetch_at_ = failure_.empty() ? now : now + pause_after_failure;
    if (now >= fetch_at_) {
      fetch_at_ = never;
      sealer_ ? paillier_record_.fetch() : tenant_key_.fetch();
    }
    return worker_.collect() || has_news;
  }
  Instant deadline() const override { return has_news_ ? Instant{} : fetch_at_; }

 private:
  void note(std::string_view error) {
    failure_ = error;
    has_news_ = true;
    if (!sealer_ && tenant_key_.tagger() != nullptr) sealer_.emplace(tenant_key_.bytes(), randomness_);
  }

  bool accept(ByteView primes) {
    std::shared_ptr<const PaillierKey> key = PaillierKey::from(primes);
    if (key) paillier_.emplace(std::move(key), tenant_key_.bytes(), randomness_, worker_);
    return paillier_.has_value();
  }

  void make_primes() {
    if (found_ == 2) return paillier_record_.offer(primes_.span());
    const size_t size = primes_.span().size() / 2;
    const auto candidates = std::make_shared<WipedBuffer>(candidates_per_step * size);
    randomness_.fill(candidates->span());
    const auto prime = std::make_shared<ByteView>();
    worker_.post(
        [candidates, prime, size] {
          for (size_t index = 0; index < candidates_per_step && prime->empty(); ++index) {
            const MutableBytes candidate = candidates->span().subspan(index * size, size);
            if (PaillierKey::try_prime(candidate)) *prime = candidate;
          }
        },
        [this, candidates, prime, size] {
          if (!prime->empty()) std::ranges::copy(*prime, primes_.span().subspan(found_++ * size).begin());
          make_primes();
        });
  }

  Randomness& randomness_;
  Worker& worker_;
  TenantKey tenant_key_;
  KeyRecord paillier_record_;
  WipedBuffer primes_;
  size_t found_ = 0;
  std::optional<Sealer> sealer_;
  std::optional<PaillierCipher> paillier_;
  std::string failure_;
  bool has_news_ = false;
  Instant fetch_at_{};
};

}  // namespace

MakeCiphers tenant_ciphers(Worker& worker) {
  return [&worker](const KeyStore& store) { return std::make_unique<TenantCiphers>(store, worker); };
}

}  // namespace sherd::dealer
