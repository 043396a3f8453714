// What is known of a host, as named lines of text. The checks read nothing else, so a capture taken on another host
// is judged exactly as this one is.
//
// A name that starts with a slash is a file of the host's, and for a symbolic link the value is the target's last
// part. Other names hold what the kernel answered. docs/doctor.md describes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sherd::cli::doctor {

using Cores = std::set<unsigned>;

class Facts {
 public:
  /// Reads what format() wrote. Throws an Error that names `origin`.
  static Facts parse(std::string_view capture, std::string_view origin);
  std::string format() const;

  /// A name may have several values. Whatever could steer a terminal is replaced.
  void add(std::string_view name, std::string_view value);

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  /// The first value, or nothing.
  std::string text(const std::string& name) const;
  /// Nothing if it is missing or negative, which is how sysfs says "unknown".
  std::optional<uint64_t> number(const std::string& name, int base = 10) const;
  bool has_word(const std::string& name, std::string_view word) const;
  /// From a list such as "0-3,8".
  Cores cores(const std::string& name) const;
  /// What a folder of this name would list.
  std::set<std::string> children(const std::string& name) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

/// The pieces between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators = " \t");
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");
/// From the digits that `text` starts with.
std::optional<uint64_t> leading_number(std::string_view text, int base = 10);
/// As the kernel writes them: "0-3,8".
std::string format_cores(const Cores& cores);

}  // namespace sherd::cli::doctor
