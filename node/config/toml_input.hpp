// TOML as plain structs that remember their lines. The parser's heavy header stays behind this one.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sherd::config {

struct Value {
  /// `untyped` is an override's bare text, which is read as whatever its key needs.
  enum class Type { text, integer, boolean, list, untyped, other };

  Type type = Type::other;
  /// Integers in decimal, and booleans as "true" or "false".
  std::string text;
  std::vector<Value> items;
};

struct Setting {
  std::string key;
  Value value;
  /// "FILE:LINE", or the override that gave it.
  std::string origin;
};

struct Table {
  /// Empty for the keys above the first table.
  std::string name;
  /// Written as [[name]].
  bool repeated = false;
  std::string origin;
  std::vector<Setting> settings;
};

/// Throws an Error that names the file, the line and, if the line has one, the key.
std::vector<Table> read_toml(const std::filesystem::path& file);
/// A quoted string or a list as in TOML, and anything else as untyped.
Value parse_override_value(const std::string& text);
/// As a TOML string.
std::string quote(const std::string& text);

}  // namespace sherd::config
