// Reads the arguments of RANDOM and ACCESS. What they do is in errand_job.cpp.
#include <fmt/core.h>

#include <algorithm>

#include "client/dealer/errors.hpp"
#include "client/dealer/rights.hpp"
#include "client/dealer/vocabulary.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::dealer {
namespace {

Command draw(Arguments arguments) {
  Arguments rest = arguments.subspan(1);
  Command command{.verb = Verb::threshold_draw};
  if (rest.size() > 3) return failing(arity_error("random"));
  if (rest.size() % 2 == 1) {
    if (is_word(rest.back(), "agreed")) {
      command.verb = Verb::agreed_draw;
    } else if (!is_word(rest.back(), "threshold")) {
      return failing("ERR syntax error: expected RANDOM [low high] [THRESHOLD|AGREED]");
    }
    rest = rest.first(rest.size() - 1);
  }
  if (rest.empty()) return command;
  const std::optional<int64_t> low = resp::parse_integer(rest[0]);
  const std::optional<int64_t> high = resp::parse_integer(rest[1]);
  if (!low || !high) return failing(errors::not_an_integer);
  if (*low > *high) return failing("ERR the range is empty: low is greater than high");
  command.petition = std::make_unique<Petition>(Petition{.range = Range{*low, *high}});
  return command;
}

Command decreeing(Verb verb, Petition petition) {
  return {.verb = verb, .petition = std::make_unique<Petition>(std::move(petition))};
}

Command set_rule(std::string_view tenant, std::string_view keyspace, uint8_t rights) {
  if (!is_plain_name(tenant) || !is_plain_name(keyspace)) {
    return failing(fmt::format("ERR the name of a tenant or a keyspace has 1 to {} printable letters, and no space",
                               limits::name_bytes));
  }
  return decreeing(Verb::amend_policy, {.decree = {.rule = {{std::string(tenant), std::string(keyspace), rights}}}});
}

Command set_memory_limit(std::string_view argument) {
  const std::optional<int64_t> bytes = resp::parse_integer(argument);
  if (!bytes || *bytes < 1) return failing("ERR the memory limit is a number of bytes, from 1");
  return decreeing(Verb::amend_policy, {.decree = {.memory_limit = static_cast<uint64_t>(*bytes)}});
}

Command access(Arguments arguments) {
  const auto is = [&](std::string_view word) { return is_word(arguments[1], word); };
  const Arguments rest = arguments.subspan(2);
  if (is("set")) {
    if (rest.size() != 3) return failing(arity_error("access|set"));
    if (const std::optional<uint8_t> rights = parse_rights(rest[2])) return set_rule(rest[0], rest[1], *rights);
    return failing(
        fmt::format("ERR unknown rights '{}': give all, none, or some of read,write,add,random", excerpt(rest[2])));
  }
  if (is("reset")) {
    if (rest.size() != 2) return failing(arity_error("access|reset"));
    // The nodes keep no rule that says what would hold without it.
    return set_rule(rest[0], rest[1], rest[0] == rest[1] ? byzantine::all_rights : 0);
  }
  if (is("list")) return rest.empty() ? decreeing(Verb::list_rules, {}) : failing(arity_error("access|list"));
  if (is("memory")) {
    if (rest.size() > 1) return failing(arity_error("access|memory"));
    return rest.empty() ? decreeing(Verb::tell_memory_limit, {}) : set_memory_limit(rest[0]);
  }
  return failing(
      fmt::format("ERR unknown subcommand '{}': ACCESS has SET, RESET, LIST and MEMORY", excerpt(arguments[1])));
}

using enum Entry::Flag;

constexpr auto entries = std::to_array<Entry>({
    {"random", -1, only_byzantine | not_in_multi, draw},
    {"access", -2, only_byzantine | not_in_multi, access},
});

}  // namespace

std::span<const Entry> errand_commands() { return entries; }

}  // namespace sherd::dealer
