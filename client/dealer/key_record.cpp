#include "client/dealer/key_record.hpp"

#include <fmt/core.h>

#include "client/dealer/no_room.hpp"
#include "client/dealer/rights.hpp"

namespace sherd::dealer {

using namespace partition;

void KeyRecord::fetch() {
  if (!std::exchange(fetching_, true)) read();
}

void KeyRecord::read() {
  inquiry_ = reads_.submit({{{tag_}}, {}, [this](const Readout& readout) { take(readout); }});
}

void KeyRecord::take(const Readout& readout) {
  if (readout.denied) return finish(fmt::format("NOPERM this client has no right in keyspace '{}'", tenant_));
  const Finding finding = readout.too_large ? Finding{.kind = Kind::string} : readout.findings[0];
  if (finding.kind == Kind::absent) {
    absence_ = finding.version;
    return owner_.make();
  }
  const std::optional<Contents> contents = read_body(finding.body.bytes.view());
  const bool accepted = contents && contents->key == tenant_ && owner_.accept(bytes_of(contents->value.value_or("")));
  finish(accepted ? "" : "ERR the tenant's key is damaged, or was written by a later version of Sherd");
}

void KeyRecord::offer(ByteView key) {
  Draft draft;
  draft.add(tag_, Action::put_string, {tenant_, text_of(key)}, absence_);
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

void KeyRecord::finish(std::string_view error) {
  fetching_ = false;
  owner_.done(error);
}

}  // namespace sherd::dealer
