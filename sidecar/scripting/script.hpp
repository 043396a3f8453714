// A script as the leader keeps it between runs: its bytecode, and what its first line declares.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace sherd::sidecar::scripting {

struct Script {
  /// It starts with "#!lua", so that what it does not declare it may not do.
  bool declares = false;
  bool no_writes = false;
  bool allow_oom = false;
  /// Only ever made by our own compiler: Lua trusts it.
  std::string bytecode;
};

inline constexpr size_t digest_letters = 40;

/// SHA-1 in lower-case hexadecimal.
std::string digest_of(std::string_view text);

/// Takes the "#!" line, if there is one, off `body`, all but its line feed. Returns the error to reply with, or empty.
std::string read_declaration(std::string_view& body, Script& script);

/// Spares the leader from compiling a script for each run. Whether a script exists is never decided here.
class CompiledScripts {
 public:
  /// Null if it is not kept.
  const Script* find(std::string_view digest) const;
  /// When there is no room, all the others are forgotten.
  const Script& keep(std::string_view digest, Script script);

 private:
  std::map<std::string, Script, std::less<>> scripts_;
  size_t bytes_ = 0;
};

}  // namespace sherd::sidecar::scripting
