// The named users of the Redis port, and what each may do.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sherd::sidecar {

/// Guessing is as cheap against this as against Redis's own, so a password must be long and random.
struct PasswordHash {
  using Salt = std::array<uint8_t, 16>;
  Salt salt{};
  std::array<uint8_t, 32> digest{};

  static PasswordHash of(std::string_view password, const Salt& salt);
  /// In constant time.
  bool matches(std::string_view password) const;
  static auto fields(auto& self) { return std::tie(self.salt, self.digest); }
};

/// What a user may do, as the leader is told it for commands that name their keys only as they run.
struct Rights {
  bool read_only = false;
  std::vector<std::string> prefixes;

  bool restricted() const { return read_only || !prefixes.empty(); }
  bool may_name(std::string_view key) const;
  bool operator==(const Rights&) const = default;
  static auto fields(auto& self) { return std::tie(self.read_only, self.prefixes); }
};

struct User {
  std::string name;
  /// Drawn when the user is made, so that a connection does not pass to a later user of the same name.
  std::array<uint8_t, 16> id{};
  /// Two while one replaces the other. The newest is last.
  std::vector<PasswordHash> passwords;
  bool read_only = false;
  /// Every key that it names must start with one of these, unless there are none.
  std::vector<std::string> prefixes;

  Rights rights() const { return {read_only, prefixes}; }
  static auto fields(auto& self) { return std::tie(self.name, self.id, self.passwords, self.read_only, self.prefixes); }
};

struct Users {
  uint64_t revision = 0;
  std::vector<User> all;

  /// Null if there is none.
  const User* find(std::string_view name) const;
  static auto fields(auto& self) { return std::tie(self.revision, self.all); }
};

inline constexpr std::string_view default_user = "default";

}  // namespace sherd::sidecar
