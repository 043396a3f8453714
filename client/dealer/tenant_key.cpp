#include "client/dealer/tenant_key.hpp"

#include <algorithm>

namespace sherd::dealer {

TenantKey::TenantKey(Inquiries& reads, WriteQueue& writes, Randomness& randomness, std::string tenant,
                     std::function<void(std::string_view)> done)
    : randomness_(randomness),
      record_(reads, writes, std::move(tenant), partition::tag_of_tenant_key,
              {[this] { make(); }, [this](ByteView key) { return accept(key); }, std::move(done)}) {}

void TenantKey::make() {
  Wiped<std::array<uint8_t, tenant_key_bytes>> key;
  randomness_.fill(key.value);
  record_.offer(key.value);
}

bool TenantKey::accept(ByteView key) {
  if (key.size() != tenant_key_bytes) return false;
  std::ranges::copy(key, key_.value.begin());
  tagger_.emplace(key);
  return true;
}

}  // namespace sherd::dealer
