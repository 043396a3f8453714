#include "client/call.hpp"

#include "base/limits.hpp"
#include "client/problem.hpp"

namespace sherd::client {
namespace {

/// What ONCE.RUN puts before a write.
constexpr size_t wrapping_words = 4;
constexpr size_t wrapping_bytes = 256;

}  // namespace

Call::Call(Kind known_kind, std::initializer_list<std::string_view> first_words) : kind(known_kind) {
  for (const std::string_view word : first_words) add(word);
}

void Call::add(std::string_view word) {
  if (word.size() > limits::value_bytes) {
    throw Problem(SHERD_INVALID, "an argument has {} bytes, and the limit is {} MiB", word.size(),
                  limits::value_bytes / MiB);
  }
  if (words.bytes.size() + word.size() + wrapping_bytes > limits::command_bytes) {
    throw Problem(SHERD_INVALID, "the command is over the limit of {} MiB", limits::command_bytes / MiB);
  }
  if (words.count + wrapping_words >= limits::command_arguments) {
    throw Problem(SHERD_INVALID, "the command has over {} arguments", limits::command_arguments - wrapping_words);
  }
  words.add(word);
}

}  // namespace sherd::client
