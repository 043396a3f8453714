#include "sidecar/scripting/script.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <memory>

#include "base/assert.hpp"
#include "base/bytes.hpp"
#include "protocol/resp/inline_command.hpp"
#include "sidecar/commands/arguments.hpp"

namespace sherd::sidecar::scripting {
namespace {

constexpr size_t most_compiled_bytes = 16 * MiB;
constexpr size_t entry_bytes = 192;

std::string read_flags(std::string_view list, Script& script) {
  for (size_t start = 0; !list.empty() && start <= list.size();) {
    const std::string_view flag = list.substr(start, list.find(',', start) - start);
    start += flag.size() + 1;
    if (flag == "no-writes") {
      script.no_writes = true;
    } else if (flag == "allow-oom") {
      script.allow_oom = true;
    } else if (flag != "allow-stale" && flag != "no-cluster" && flag != "allow-cross-slot-keys") {
      return fmt::format("ERR Unexpected flag in script shebang: {}", excerpt(flag));
    }
  }
  return {};
}

}  // namespace

std::string digest_of(std::string_view text) {
  // Looking the algorithm up costs more than hashing a script.
  static const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> sha1(EVP_MD_fetch(nullptr, "SHA1", nullptr),
                                                                    EVP_MD_free);
  std::array<uint8_t, SHA_DIGEST_LENGTH> digest{};
  const int done = EVP_Digest(text.data(), text.size(), digest.data(), nullptr, sha1.get(), nullptr);
  SHERD_ASSERT(done == 1);
  return to_hex(digest);
}

std::string read_declaration(std::string_view& body, Script& script) {
  if (!body.starts_with("#!")) return {};
  const size_t end = body.substr(0, limits::inline_command_bytes).find('\n');
  if (end == std::string_view::npos) return "ERR Invalid script shebang";
  std::string storage;
  std::vector<std::string_view> words;
  if (!resp::split_inline_command(body.substr(0, end), storage, words)) return "ERR Invalid engine in script shebang";
  if (words[0] != "#!lua") return fmt::format("ERR Unexpected engine in script shebang: {}", excerpt(words[0]));
  for (const std::string_view option : Arguments(words).subspan(1)) {
    constexpr std::string_view name = "flags=";
    if (!option.starts_with(name)) return fmt::format("ERR Unknown lua shebang option: {}", excerpt(option));
    if (std::string error = read_flags(option.substr(name.size()), script); !error.empty()) return error;
  }
  script.declares = true;
  body.remove_prefix(end);
  return {};
}

const Script* CompiledScripts::find(std::string_view digest) const {
  const auto found = scripts_.find(digest);
  return found == scripts_.end() ? nullptr : &found->second;
}

const Script& CompiledScripts::keep(std::string_view digest, Script script) {
  const size_t bytes = entry_bytes + script.bytecode.capacity();
  if (bytes_ + bytes > most_compiled_bytes) *this = {};
  bytes_ += bytes;
  return scripts_.emplace(digest, std::move(script)).first->second;
}

}  // namespace sherd::sidecar::scripting
