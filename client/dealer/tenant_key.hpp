// The key under which a tenant's keys are hashed, and from which those of its CRDTs derive.
#pragma once

#include "client/dealer/key_record.hpp"
#include "client/dealer/tagger.hpp"
#include "sharing/wipe.hpp"

namespace sherd::dealer {

class TenantKey {
 public:
  /// `done` gets an error reply, or nothing once tagger() has one.
  TenantKey(Inquiries& reads, WriteQueue& writes, Randomness& randomness, std::string tenant,
            std::function<void(std::string_view error)> done);

  Tagger* tagger() { return tagger_ ? &*tagger_ : nullptr; }
  /// Only once there is a tagger.
  ByteView bytes() const { return key_.value; }
  /// Does nothing while it is at it already.
  void fetch() { record_.fetch(); }

 private:
  void make();
  bool accept(ByteView key);

  Randomness& randomness_;
  KeyRecord record_;
  Wiped<std::array<uint8_t, tenant_key_bytes>> key_;
  std::optional<Tagger> tagger_;
};

}  // namespace sherd::dealer
