// Reads the arguments of the commands on keys. What they do is in execution.cpp.
#include <map>

#include "base/error.hpp"
#include "client/dealer/errors.hpp"
#include "client/dealer/expression.hpp"
#include "client/dealer/vocabulary.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::dealer {
namespace {

Command on_keys(Verb verb, Arguments words, int64_t number = 0) {
  Command command{.verb = verb, .number = number};
  const size_t stride = command.has_values() ? 2 : 1;
  if (words.size() / stride > limits::dealing_keys) {
    throw Objection{fmt::format("ERR the command is over the limit of {} keys", limits::dealing_keys)};
  }
  for (size_t index = 0; index < words.size(); index += stride) {
    if (words[index].size() > limits::key_bytes) {
      throw Objection{fmt::format("ERR a key is over the limit of {} bytes", limits::key_bytes)};
    }
    if (stride == 2 && words[index].size() + words[index + 1].size() > limits::partitioned_value_bytes) {
      throw Objection{
          fmt::format("ERR a key with its value is over the limit of {} bytes", limits::partitioned_value_bytes)};
    }
  }
  command.words = Words(words);
  return command;
}

template <Verb verb>
Command only_keys(Arguments arguments) {
  return on_keys(verb, arguments.subspan(1));
}

template <Verb verb>
Command key_and_number(Arguments arguments) {
  const std::optional<int64_t> number = resp::parse_integer(arguments[2]);
  return number ? on_keys(verb, arguments.subspan(1, 1), *number) : failing(errors::not_an_integer);
}

template <int64_t amount>
Command step_by(Arguments arguments) {
  return on_keys(Verb::increment, arguments.subspan(1), amount);
}

Command decrement_by(Arguments arguments) {
  Command command = key_and_number<Verb::increment>(arguments);
  if (command.number == INT64_MIN) return failing("ERR decrement would overflow");
  command.number = -command.number;
  return command;
}

Command set(Arguments arguments) {
  Verb verb = Verb::set;
  for (const std::string_view option : arguments.subspan(3)) {
    for (const std::string_view unoffered : {"ex", "px", "exat", "pxat", "keepttl", "get"}) {
      if (is_word(option, unoffered))
        throw Objection{fmt::format("ERR the dealer does not offer SET's option '{}'", option)};
    }
    const Verb wanted = is_word(option, "nx") ? Verb::set_if_absent : Verb::set_if_present;
    if ((!is_word(option, "nx") && !is_word(option, "xx")) || (verb != Verb::set && verb != wanted)) {
      return failing(errors::syntax);
    }
    verb = wanted;
  }
  return on_keys(verb, arguments.subspan(1, 2));
}

Command set_many(Arguments arguments) {
  return arguments.size() % 2 == 0 ? failing(arity_error("mset")) : on_keys(Verb::set, arguments.subspan(1));
}

Command evaluate(Arguments arguments) {
  const std::optional<int64_t> count = resp::parse_integer(arguments[2]);
  if (!count) return failing(errors::not_an_integer);
  if (*count < 1) return failing("ERR INT.EVAL needs at least one key");
  const Arguments rest = arguments.subspan(3);
  const auto named = static_cast<size_t>(*count);
  if (named > rest.size()) return failing("ERR Number of keys can't be greater than number of args");
  if (rest.size() > limits::dealing_keys) {
    throw Objection{fmt::format("ERR INT.EVAL is over the limit of {} keys and arguments", limits::dealing_keys)};
  }

  std::map<std::string_view, size_t> wires;
  std::vector<std::string_view> keys;
  std::vector<size_t> key_inputs;
  for (const std::string_view key : rest.first(named)) {
    const auto [wire, fresh] = wires.try_emplace(key, keys.size());
    if (fresh) keys.push_back(key);
    key_inputs.push_back(wire->second);
  }
  std::vector<Element> secrets;
  for (const std::string_view argument : rest.subspan(named)) {
    const std::optional<int64_t> number = resp::parse_integer(argument);
    if (!number) return failing(errors::not_an_integer);
    secrets.push_back(Element::of(*number));
  }
  Command command = on_keys(Verb::evaluate, keys);
  try {
    Compiled compiled = compile(arguments[1], key_inputs, secrets.size());
    command.evaluation = std::make_unique<Evaluation>(
        Evaluation{std::move(compiled.circuit), std::move(compiled.assigned), std::move(secrets)});
  } catch (const Error& error) {
    return failing(fmt::format("ERR {}", error.what()));
  }
  return command;
}

using enum Entry::Flag;

constexpr Entry keyed(std::string_view name, int arity, unsigned flags, Command (*parse)(Arguments), int last = 1,
                      int step = 1) {
  return {.name = name, .arity = arity, .flags = flags, .parse = parse, .keys = {1, last, step}};
}

/// They are searched in this order.
constexpr auto entries = std::to_array<Entry>({
    keyed("set", -3, writes, set),
    keyed("get", 2, reads, only_keys<Verb::get>),
    keyed("mset", -3, writes, set_many, -1, 2),
    keyed("mget", -2, reads, only_keys<Verb::mget>, -1),
    keyed("del", -2, writes, only_keys<Verb::erase>, -1),
    keyed("exists", -2, reads, only_keys<Verb::exists>, -1),
    keyed("incr", 2, writes, step_by<1>),
    keyed("decr", 2, writes, step_by<-1>),
    keyed("incrby", 3, writes, key_and_number<Verb::increment>),
    keyed("decrby", 3, writes, decrement_by),
    keyed("watch", -2, 0, only_keys<Verb::watch>, -1),
    keyed("int.set", 3, writes, key_and_number<Verb::integer_set>),
    keyed("int.add", 3, writes, key_and_number<Verb::integer_add>),
    keyed("int.get", 2, reads, only_keys<Verb::integer_get>),
    keyed("int.sum", -2, reads, only_keys<Verb::integer_sum>, -1),
    keyed("int.cmp", 3, reads, only_keys<Verb::integer_compare>, 2),
    {"int.eval", -3, writes | not_in_multi | not_byzantine, evaluate},
});

}  // namespace

std::span<const Entry> keyspace_commands() { return entries; }

}  // namespace sherd::dealer
