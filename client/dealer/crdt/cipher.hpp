// All that stands between a CRDT's contents and what its replica is given. The benchmark has a form that hides nothing.
#pragma once

#include <functional>

#include "base/randomness.hpp"
#include "base/stage.hpp"
#include "client/dealer/settings.hpp"
#include "protocol/crdt/cell.hpp"

namespace sherd::dealer {

class Inquiries;
class Worker;
class WriteQueue;

/// Names, registers, members and bounds.
class ValueCipher {
 public:
  virtual ~ValueCipher() = default;

  virtual crdt::Tag tag_of(std::string_view name) = 0;
  /// A member of a set gives the same bytes each time, and the first of them is uniform.
  virtual Bytes seal(const crdt::Tag& tag, crdt::Type type, std::string_view value) = 0;
  /// Nothing unless all are that object's. They are good until the next call, and for as long as `sealed` is.
  virtual std::optional<std::span<const std::string_view>> open(const crdt::Tag& tag, crdt::Type type,
                                                                std::span<const Bytes> sealed) = 0;
};

/// Amounts, in a form that a replica can add up.
class CounterCipher {
 public:
  /// Gets nothing if the ciphertext is not that counter's.
  using Opened = std::function<void(std::optional<__int128> sum)>;

  virtual ~CounterCipher() = default;

  virtual const Bytes& modulus() const = 0;
  /// Whether encrypt() may be called now, and once more after that.
  virtual bool can_encrypt() const = 0;
  virtual Bytes encrypt(const crdt::Tag& tag, crdt::Type type, int64_t amount) = 0;
  /// `opened` runs at once or within a poll. It may not run at all if `asker` has expired.
  virtual void decrypt(const crdt::Tag& tag, crdt::Type type, const Bytes& ciphertext, std::weak_ptr<void> asker,
                       Opened opened) = 0;
};

/// A poll returns true whenever something may have become possible.
class Ciphers : public Stage {
 public:
  /// Each is null until its key is there.
  virtual ValueCipher* values() = 0;
  virtual CounterCipher* counters() = 0;
  /// The error reply that the last try to get the next of those keys ended with, or empty.
  virtual std::string_view failure() const = 0;
};

/// What it takes to keep keys in the partitioned keyspace. They outlive the ciphers.
struct KeyStore {
  const Settings& settings;
  Randomness& randomness;
  Inquiries& reads;
  WriteQueue& writes;
};

using MakeCiphers = std::function<std::unique_ptr<Ciphers>(const KeyStore&)>;

/// Those of the tenant's own keys, which they fetch or make from the first poll on. The worker outlives them.
MakeCiphers tenant_ciphers(Worker& worker);

}  // namespace sherd::dealer
