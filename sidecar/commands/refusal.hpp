// How a data command gives up. It checks all that can fail before it edits or replies, and throws a refusal,
// which its row turns into its one reply. So none reaches whoever calls a handler.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {

struct Refusal {
  std::string error;
};

[[noreturn]] void refuse(std::string_view error);

template <const auto& rows, size_t index>
void run_or_refuse(KeyspaceCall& call) {
  try {
    if constexpr ((rows[index].flags & (Command::container | Command::dialogue)) == 0)
      rows[index].handlers.on_leader(call);
  } catch (const Refusal& refusal) {
    call.reply.error(refusal.error);
  }
}

/// The same rows, for handlers that may refuse.
template <const auto& rows>
inline constexpr auto refusing = []<size_t... index>(std::index_sequence<index...>) {
  auto guarded = rows;
  const auto guard = [](Command& row, KeyspaceHandler handler) {
    if ((row.flags & (Command::container | Command::dialogue)) == 0) row.handlers.on_leader = handler;
  };
  (guard(guarded[index], run_or_refuse<rows, index>), ...);
  return guarded;
}(std::make_index_sequence<rows.size()>());

// Followers give up on a leader that is busy for a second, and the command would then hold up the next leader too. To
// add or remove an element takes up to 3 microseconds, and to sort, unite or draw one about a quarter of that.
inline constexpr size_t most_edited_elements = 256 * KiB;
inline constexpr size_t most_gathered_elements = 1024 * KiB;

void limit_edits(size_t elements);
void limit_gathering(size_t elements);

/// Counts work that neither the size of a command nor that of the keys it reads accounts for, in bytes looked at.
class Effort {
 public:
  static constexpr size_t most_bytes = 256 * MiB;

  void spend(size_t bytes);
  [[noreturn]] static void give_up();

 private:
  size_t left_ = most_bytes;
};

}  // namespace sherd::sidecar
