#include "client/dealer/crdt/sealer.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "client/dealer/crdt/bounded_cache.hpp"
#include "link/aead/gcm.hpp"
#include "sharing/verifiable/prf.hpp"

namespace sherd::dealer {
namespace {

/// Each takes about 600 bytes, or 2 KiB without a vector kernel.
constexpr size_t most_sets = 16 * 1024;
constexpr size_t most_salts = 1024;
constexpr size_t kept_bytes = 64 * KiB;
constexpr size_t salt_bytes = 16;
constexpr size_t header_bytes = salt_bytes + sizeof(uint64_t);
constexpr size_t register_overhead = header_bytes + Aead::tag_bytes;

Aead::Nonce nonce_in(const uint8_t* header) {
  Aead::Nonce nonce{};
  std::copy(header + salt_bytes, header + header_bytes, nonce.begin());
  return nonce;
}

}  // namespace

std::unique_ptr<AesSiv> derive_function(ByteView tenant_key, std::string_view purpose) {
  Wiped<AesSiv::Key> key;
  verifiable::expand(tenant_key, purpose, 0, key.value);
  return std::make_unique<AesSiv>(key.value);
}

Sealer::Sealer(ByteView tenant_key, Randomness& randomness)
    : tenant_key_(tenant_key),
      names_(derive_function(tenant_key, "CRDT names")),
      set_keys_(derive_function(tenant_key, "CRDT sets")),
      gcm_(make_aead_source()),
      salt_(randomness.draw<Salt>()) {}

AesSiv& Sealer::cipher_of_set(const crdt::Tag& tag) {
  if (const auto found = sets_.find(tag); found != sets_.end()) return found->second;
  Wiped<AesSiv::Key> key;
  for (size_t part = 0; part < key.value.size() / sizeof(AesSiv::Iv); ++part) {
    std::ranges::copy(set_keys_->iv_of(followed_by(tag, part)), key.value.data() + part * sizeof(AesSiv::Iv));
  }
  make_room(sets_, tag, most_sets);
  return sets_.try_emplace(tag, key.value).first->second;
}

Aead& Sealer::cipher_of_salt(const Salt& salt) {
  if (const auto found = salts_.find(salt); found != salts_.end()) return *found->second;
  Wiped<Aead::Key> key;
  verifiable::expand(tenant_key_, "CRDT registers " + to_hex(salt), 0, key.value);
  make_room(salts_, salt, most_salts);
  return *salts_.emplace(salt, gcm_->make(key.value)).first->second;
}

Bytes Sealer::seal(const crdt::Tag& tag, crdt::Type type, std::string_view value) {
  if (type == crdt::Type::set) return cipher_of_set(tag).seal(bytes_of(value));
  Buffer sealed;
  sealed.reserve(register_overhead + value.size());
  sealed.append(salt_);
  store(sealed.extend(sizeof sealed_), ++sealed_);
  sealed.append(value);
  uint8_t* const check = sealed.extend(Aead::tag_bytes);
  cipher_of_salt(salt_).seal(nonce_in(sealed.data()), followed_by(tag, type),
                             sealed.span().subspan(header_bytes, value.size()), check);
  return Bytes(std::move(sealed));
}

bool Sealer::open_register(const crdt::Tag& tag, crdt::Type type, ByteView sealed) {
  if (sealed.size() < register_overhead) return false;
  Salt salt;
  std::copy_n(sealed.begin(), salt.size(), salt.begin());
  const size_t size = sealed.size() - register_overhead;
  opened_.append(sealed.subspan(header_bytes, size));
  return cipher_of_salt(salt).open(nonce_in(sealed.data()), followed_by(tag, type), opened_.span().last(size),
                                   sealed.last(Aead::tag_bytes).data());
}

std::optional<std::span<const std::string_view>> Sealer::open(const crdt::Tag& tag, crdt::Type type,
                                                              std::span<const Bytes> sealed) {
  if (opened_.capacity() > kept_bytes) {
    opened_ = {};
    values_ = std::vector<std::string_view>();
  }
  opened_.clear();
  values_.clear();
  const bool is_set = type == crdt::Type::set;
  const auto opens = [&](const Bytes& each) { return open_register(tag, type, each.view()); };
  if (!sealed.empty() && !(is_set ? cipher_of_set(tag).open(sealed, opened_) : std::ranges::all_of(sealed, opens)))
    return std::nullopt;
  std::string_view rest = text_of(opened_.view());
  for (const Bytes& each : sealed) {
    const size_t size = each.size() - (is_set ? AesSiv::overhead : register_overhead);
    values_.push_back(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return values_;
}

}  // namespace sherd::dealer
