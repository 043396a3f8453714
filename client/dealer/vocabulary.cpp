#include "client/dealer/vocabulary.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::dealer {
namespace {

auto families() { return std::array{keyspace_commands(), crdt_commands(), errand_commands(), connection_commands()}; }

}  // namespace

std::vector<const Entry*> offered_commands(const Settings& settings) {
  std::vector<const Entry*> offered;
  for (const std::span<const Entry> family : families()) {
    for (const Entry& entry : family) {
      if (entry.is_offered(settings)) offered.push_back(&entry);
    }
  }
  return offered;
}

const Entry* find_command(std::string_view name) {
  for (const std::span<const Entry> family : families()) {
    for (const Entry& entry : family) {
      if (is_word(name, entry.name)) return &entry;
    }
  }
  return nullptr;
}

bool is_word(std::string_view argument, std::string_view word) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::ranges::equal(argument, word, {}, lower);
}

std::string_view excerpt(std::string_view argument) { return argument.substr(0, 128); }

std::string arity_error(std::string_view name) {
  return fmt::format("ERR wrong number of arguments for '{}' command", name);
}

Command failing(std::string_view error) {
  Buffer reply;
  resp::ReplyWriter(reply, resp::Version::resp2).error(error);
  return Command::saying(text_of(reply.view()));
}

}  // namespace sherd::dealer
