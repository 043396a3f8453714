// Whether what clients saw of one key is linearizable. No value is written twice, so each read names the write that
// it saw, and no search is needed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace sherd::sim {

/// A command that may have taken effect. One that certainly did not is left out of the history.
struct Call {
  static constexpr uint64_t open = UINT64_MAX;

  /// Ticks of a counter, from 1. With no reply or an uncertain one it stays open: it may take effect at any later
  /// time, or never.
  uint64_t began = 0;
  uint64_t ended = open;
  /// A register's new value, never zero. On a counter, any value means one increment.
  std::optional<uint64_t> wrote;
  /// What the key held just before. It starts as zero. Nothing while open.
  std::optional<uint64_t> saw;
};

/// Reads, writes and swaps. Returns why no order fits, or nothing.
std::string check_register(std::span<const Call> calls);
/// Reads and increments.
std::string check_counter(std::span<const Call> calls);

}  // namespace sherd::sim
