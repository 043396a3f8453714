#include "sidecar/dialogue/janitor.hpp"

#include "sidecar/command_list.hpp"

namespace sherd::sidecar {

bool Janitor::poll(Instant now) {
  constexpr size_t most_at_once = 256;
  constexpr uint32_t reply_room = 16 * KiB;
  if (now < deadline()) return false;
  sent_ = std::min(holders_.size(), most_at_once);
  Buffer list;
  for (size_t index = 0; index < sent_; ++index) {
    const Word holder(holders_[index]);
    append_command(list, std::array<std::string_view, 2>{"@forget", holder});
  }
  requester_.submit({.connection = connection,
                     .commands = Bytes(std::move(list)),
                     .count = static_cast<uint32_t>(sent_),
                     .writes = true,
                     .reply_room = reply_room},
                    now);
  return true;
}

void Janitor::complete(const std::variant<Answer, Failure>& result, Instant now) {
  if (const auto* answer = std::get_if<Answer>(&result)) {
    holders_.erase(holders_.begin(), holders_.begin() + answer->outcome.executed);
  } else {
    retry_at_ = now + 1s;
  }
  sent_ = 0;
}

}  // namespace sherd::sidecar
