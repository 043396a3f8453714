// Typed reading of one table. Every complaint is an Error of the form "FILE:LINE: table.key: what is wrong".
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/clock.hpp"
#include "base/endpoint.hpp"
#include "node/config/spellings.hpp"
#include "node/config/toml_input.hpp"

namespace sherd::config {

/// Each reader requires its key, unless it is given a fallback.
class Section {
 public:
  /// `table` is null if the file has none of that name.
  Section(const std::filesystem::path& file, std::string_view name, const Table* table)
      : file_(&file), name_(name), table_(table) {}

  bool exists() const { return table_ != nullptr; }
  bool has(std::string_view key) const { return find(key) != nullptr; }

  /// Never empty.
  std::string text(std::string_view key) const;
  bool flag(std::string_view key, bool fallback) const;
  Duration duration(std::string_view key, Duration least, Duration most, Duration fallback) const;
  size_t size(std::string_view key, size_t fallback) const;
  /// Absolute, so that it means the same after a change of directory.
  std::filesystem::path path(std::string_view key) const;
  /// With a port other than zero.
  Address address(std::string_view key) const;
  /// One that peers can be told to reach: not 0.0.0.0 or [::].
  Address reachable_address(std::string_view key) const;
  /// The same, or a host name with a port.
  Endpoint endpoint(std::string_view key) const;
  /// Without a port.
  Address host(std::string_view key) const;
  std::array<uint8_t, 16> identifier(std::string_view key) const;
  /// Empty without the key. An override separates texts by spaces, and numbers by commas.
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<unsigned> numbers(std::string_view key, unsigned most) const;

  template <std::unsigned_integral T>
  T number(std::string_view key, uint64_t least, uint64_t most) const {
    return static_cast<T>(to_number(key, require(key), least, most));
  }
  template <std::unsigned_integral T>
  T number(std::string_view key, uint64_t least, uint64_t most, T fallback) const {
    return has(key) ? number<T>(key, least, most) : fallback;
  }
  template <typename T, size_t N>
  T choice(std::string_view key, const Spellings<T, N>& spellings, T fallback) const {
    if (!has(key)) return fallback;
    std::array<std::string_view, N> names;
    std::ranges::transform(spellings, names.begin(), &Spelling<T>::name);
    return spellings[index_among(key, names)].value;
  }

  /// Points at the key's line, or at the table's if the key is not there. `key` may be empty.
  [[noreturn]] void refuse(std::string_view key, std::string_view problem) const;

 private:
  const Setting* find(std::string_view key) const;
  const Value& require(std::string_view key) const;
  [[noreturn]] void expected(std::string_view key, std::string_view what, const Value& found) const;
  std::string to_text(std::string_view key, const Value& value) const;
  uint64_t to_number(std::string_view key, const Value& value, uint64_t least, uint64_t most) const;
  size_t index_among(std::string_view key, std::span<const std::string_view> names) const;
  std::vector<Value> items(std::string_view key, char separator) const;

  const std::filesystem::path* file_;
  std::string name_;
  const Table* table_;
};

}  // namespace sherd::config
