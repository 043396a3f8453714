// The commands that a benchmark sends. Every key in them is made here, from a number and the benchmark's own prefix, so
// no command can name a user's key.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace sherd::cli::bench {

inline constexpr uint32_t most_keys = 10'000'000;

class Keys {
 public:
  static constexpr size_t id_bytes = 6;

  /// Whether it is `id_bytes` in lower-case hex.
  static bool is_id(std::string_view text);

  Keys(std::string_view id, uint32_t count);

  const std::string& id() const { return id_; }
  uint32_t count() const { return count_; }
  std::string prefix() const { return "sherd-bench:" + id_ + ":"; }
  /// As a bulk string.
  void append(Buffer& out, uint32_t key) const;
  /// A command such as DEL, on the keys from `first` to just before `end`.
  void append_command(Buffer& out, std::string_view name, uint32_t first, uint32_t end) const;

 private:
  std::string id_;
  uint32_t count_;
  /// A key's bulk string, up to its number.
  std::string opening_;
};

class Workload {
 public:
  Workload(Keys keys, size_t value_bytes, uint64_t seed);

  const Keys& keys() const { return keys_; }
  size_t value_bytes() const { return value_bytes_; }
  void append_get(Buffer& out, uint32_t key) const;
  /// Returns the rest of the command. It is the same for every key, so that a large value need not be copied.
  [[nodiscard]] std::string_view begin_set(Buffer& out, uint32_t key) const;

 private:
  Keys keys_;
  size_t value_bytes_;
  std::string value_;
};

/// For commands that name no key.
std::string command_of(std::initializer_list<std::string_view> words);

}  // namespace sherd::cli::bench
