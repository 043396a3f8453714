#include "client/dealer/tenant_key.hpp"

#include <fmt/core.h>

#include "client/dealer/no_room.hpp"
#include "client/dealer/rights.hpp"
#include "sharing/wipe.hpp"

namespace sherd::dealer {

using namespace partition;

void TenantKey::fetch() {
  if (!std::exchange(fetching_, true)) read();
}

void TenantKey::read() {
  inquiry_ = reads_.submit({{{tag_of_tenant_key}}, {}, [this](const Readout& readout) { take(readout); }});
}

void TenantKey::take(const Readout& readout) {
  if (readout.denied) return finish(fmt::format("NOPERM this client has no right in keyspace '{}'", tenant_));
  const Finding finding = readout.too_large ? Finding{.kind = Kind::string} : readout.findings[0];
  if (finding.kind == Kind::absent) return create(finding.version);
  const std::optional<Contents> contents = read_body(finding.body.bytes.view());
  if (!contents || contents->key != tenant_ || contents->value.value_or("").size() != tenant_key_bytes) {
    return finish("ERR the tenant's key is damaged, or was written by a later version of Sherd");
  }
  tagger_.emplace(bytes_of(*contents->value));
  finish({});
}

void TenantKey::create(Version absence) {
  Wiped<std::array<uint8_t, tenant_key_bytes>> key;
  randomness_.fill(key.value);
  Draft draft;
  draft.add(tag_of_tenant_key, Action::put_string, {tenant_, text_of(key.value)}, absence);
  draft.end_transaction();
  submission_ = writes_.submit(std::move(draft), [this](std::span<const Result> results) {
    if (results.empty()) return read();
    if (const auto error = lack_of_room(results[0])) return finish(*error);
    if (results[0] == Result::denied) {
      return finish(denial(byzantine::may_write, tenant_) + ", which its first user needs to make its tag key");
    }
    read();
  });
}

void TenantKey::finish(std::string_view error) {
  fetching_ = false;
  done_(error);
}

}  // namespace sherd::dealer
