// Reads the arguments of the commands on CRDTs. What they do is in performer.cpp.
#include <fmt/core.h>

#include "client/dealer/errors.hpp"
#include "client/dealer/vocabulary.hpp"
#include "protocol/crdt/dealer_messages.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::dealer {
namespace {

using Do = crdt::Verb;

void require_within(size_t count, size_t limit, std::string_view what, std::string_view unit = "bytes") {
  if (count > limit) throw Objection{fmt::format("ERR {} is over the limit of {} {}", what, limit, unit)};
}

/// The first word is the object's name.
Command calling(Do verb, Arguments words, int64_t number = 0) {
  require_within(words[0].size(), limits::key_bytes, "the name");
  return {.verb = Verb::on_replica, .words = Words(words), .number = number, .call = verb};
}

template <Do verb>
Command name_alone(Arguments arguments) {
  return calling(verb, arguments.subspan(1));
}

template <Do verb>
Command name_and_value(Arguments arguments) {
  require_within(arguments[2].size(), limits::partitioned_value_bytes, "the value");
  return calling(verb, arguments.subspan(1));
}

template <Do verb>
Command name_and_members(Arguments arguments) {
  require_within(arguments.size() - 2, limits::dealing_keys, "the command", "members");
  size_t bytes = 0;
  for (const std::string_view member : arguments.subspan(2)) {
    require_within(member.size(), limits::key_bytes, "a member");
    bytes += member.size();
  }
  require_within(bytes, limits::dealing_bytes, "the command");
  return calling(verb, arguments.subspan(1));
}

template <Do verb>
Command name_and_number(Arguments arguments) {
  const std::optional<int64_t> number = resp::parse_integer(arguments[2]);
  return number ? calling(verb, arguments.subspan(1, 1), *number) : failing(errors::not_an_integer);
}

Command with_node(Do verb, std::string_view name, std::string_view node, int64_t amount = 0) {
  if (!is_plain_name(node)) return failing(fmt::format("ERR '{}' is not a member of the cluster", excerpt(node)));
  return calling(verb, std::array{name, node}, amount);
}

/// A negative amount would get round the check of the rights.
template <Do verb>
Command name_and_amount(Arguments arguments) {
  const std::optional<int64_t> amount = resp::parse_integer(arguments[2]);
  if (!amount) return failing(errors::not_an_integer);
  if (*amount < 1) return failing(fmt::format("ERR the amount is out of range: it must be from 1 to {}", INT64_MAX));
  return verb == Do::transfer ? with_node(verb, arguments[1], arguments[3], *amount)
                              : calling(verb, arguments.subspan(1, 1), *amount);
}

Command rights(Arguments arguments) {
  if (arguments.size() > 3) return failing(arity_error("bound.rights"));
  return arguments.size() == 3 ? with_node(Do::rights, arguments[1], arguments[2]) : name_alone<Do::rights>(arguments);
}

using enum Entry::Flag;

constexpr Entry on_object(std::string_view name, int arity, unsigned flags, Command (*parse)(Arguments)) {
  return {.name = name,
          .arity = arity,
          .flags = flags | needs_replica | not_in_multi | not_byzantine,
          .parse = parse,
          .keys = {1, 1, 1}};
}

constexpr auto entries = std::to_array<Entry>({
    on_object("crdt.set", 3, writes, name_and_value<Do::set>),
    on_object("crdt.get", 2, reads, name_alone<Do::get>),
    on_object("crdt.mvset", 3, writes, name_and_value<Do::multi_set>),
    on_object("crdt.mvget", 2, reads, name_alone<Do::multi_get>),
    on_object("crdt.sadd", -3, writes, name_and_members<Do::add_member>),
    on_object("crdt.srem", -3, writes, name_and_members<Do::remove_member>),
    on_object("crdt.sismember", 3, reads, name_and_members<Do::has_member>),
    on_object("crdt.smembers", 2, reads, name_alone<Do::members>),
    on_object("crdt.incrby", 3, writes, name_and_number<Do::increment>),
    on_object("crdt.count", 2, reads, name_alone<Do::count>),
    on_object("bound.create", 3, writes, name_and_number<Do::create_bound>),
    on_object("bound.incrby", 3, writes, name_and_amount<Do::gain>),
    on_object("bound.decrby", 3, writes, name_and_amount<Do::spend>),
    on_object("bound.rights", -2, reads, rights),
    on_object("bound.transfer", 4, writes, name_and_amount<Do::transfer>),
});

}  // namespace

std::span<const Entry> crdt_commands() { return entries; }

}  // namespace sherd::dealer
