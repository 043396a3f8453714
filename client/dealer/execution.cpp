#include "client/dealer/execution.hpp"

#include <algorithm>

#include "client/dealer/errors.hpp"
#include "client/dealer/exact_sum.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::dealer {
namespace {

using Type = Cell::Type;
using resp::ReplyWriter;

constexpr std::string_view damaged_error = "ERR the record is damaged, or was written by a later version of Sherd";

void report_string(const Cell& cell, ReplyWriter& reply) {
  if (cell.type == Type::damaged) return reply.error(damaged_error);
  if (cell.type == Type::string) return reply.bulk(cell.text);
  reply.null();
}

void report_integer(Element value, ReplyWriter& reply) {
  if (const std::optional<int64_t> integer = value.integer()) return reply.integer(*integer);
  reply.error("ERR the integer is outside the signed 64-bit range");
}

/// An absent key counts as zero. Replies only if there is none.
std::optional<Element> integer_in(const Cell& cell, ReplyWriter& reply) {
  if (cell.type == Type::absent) return Element{};
  if (cell.type == Type::integer && cell.integer) return cell.integer;
  reply.error(cell.type == Type::integer ? "ERR the integer is damaged: it was written outside the range of 2^126"
                                         : errors::wrong_type);
  return std::nullopt;
}

void increment(Cell& cell, int64_t amount, ReplyWriter& reply) {
  if (cell.type == Type::integer) return reply.error(errors::wrong_type);
  if (cell.type == Type::damaged) return reply.error(damaged_error);
  const std::optional<int64_t> before = cell.type == Type::absent ? 0 : resp::parse_integer(cell.text);
  if (!before) return reply.error(errors::not_an_integer);
  int64_t after = 0;
  if (__builtin_add_overflow(*before, amount, &after)) return reply.error("ERR increment or decrement would overflow");
  cell.digits = std::to_string(after);
  cell.set(cell.digits);
  reply.integer(after);
}

void erase(const Command& command, Overlay& overlay, ReplyWriter& reply) {
  size_t erased = 0;
  for (const partition::Tag& tag : command.tags) {
    Cell& cell = overlay[tag];
    erased += cell.type != Type::absent ? 1 : 0;
    // Without the veil, this is also the way to be rid of a placeholder.
    if (cell.type != Type::absent || (cell.placeholder && !cell.veils)) cell.erase();
  }
  reply.count(erased);
}

void add_up(const Command& command, Overlay& overlay, ReplyWriter& reply) {
  ExactSum total;
  for (size_t index = 0; index < command.tags.size(); ++index) {
    const std::optional<Element> term = integer_in(overlay[command.tags[index]], reply);
    if (!term) return;
    total.add(command.verb == Verb::integer_compare && index == 1 ? Element{} - *term : *term);
  }
  report_sum(command, total.nearest(), reply);
}

void execute_on_one(const Command& command, Cell& cell, ReplyWriter& reply) {
  switch (command.verb) {
    case Verb::get:
      return cell.type == Type::integer ? reply.error(errors::wrong_type) : report_string(cell, reply);
    case Verb::increment:
      return increment(cell, command.number, reply);
    case Verb::set_if_absent:
    case Verb::set_if_present:
      if ((cell.type == Type::absent) != (command.verb == Verb::set_if_absent)) return reply.null();
      cell.set(command.value(0));
      return reply.ok();
    case Verb::integer_set:
      cell.set(Element::of(command.number));
      return reply.ok();
    default:
      break;
  }
  const std::optional<Element> integer = integer_in(cell, reply);
  if (!integer) return;
  if (command.verb == Verb::integer_get)
    return cell.type == Type::absent ? reply.null() : report_integer(*integer, reply);
  SHERD_ASSERT(command.verb == Verb::integer_add);
  const std::optional<Element> sum = ExactSum(*integer).add(Element::of(command.number)).value();
  if (!sum) return reply.error("ERR the integer would leave the range of 2^126");
  cell.set(*sum);
  reply.ok();
}

}  // namespace

Need need_of(Verb verb) {
  switch (verb) {
    case Verb::set:
    case Verb::integer_set:
      return Need::nothing;
    case Verb::exists:
    case Verb::set_if_absent:
    case Verb::set_if_present:
    case Verb::erase:
    case Verb::evaluate:
    case Verb::watch:
      return Need::presence;
    default:
      return Need::value;
  }
}

std::optional<partition::Sum> sum_for(const Command& command) {
  if (command.verb == Verb::integer_sum) return partition::Sum{command.tags, {}};
  if (command.verb == Verb::integer_compare) return partition::Sum{{command.tags[0]}, {command.tags[1]}};
  return std::nullopt;
}

void report_sum(const Command& command, Element total, ReplyWriter& reply) {
  if (command.verb == Verb::integer_compare) return reply.integer(total.sign());
  report_integer(total, reply);
}

void execute(const Command& command, Overlay& overlay, ReplyWriter& reply) {
  const auto present = [&](const partition::Tag& tag) { return overlay[tag].type != Type::absent; };
  switch (command.verb) {
    case Verb::say:
      return reply.raw(command.words[0]);
    case Verb::watch:
      return reply.ok();
    case Verb::exists:
      return reply.integer(std::ranges::count_if(command.tags, present));
    case Verb::erase:
      return erase(command, overlay, reply);
    case Verb::integer_sum:
    case Verb::integer_compare:
      return add_up(command, overlay, reply);
    case Verb::mget:
      reply.array(command.tags.size());
      for (const partition::Tag& tag : command.tags) report_string(overlay[tag], reply);
      return;
    case Verb::set:
      for (size_t index = 0; index < command.tags.size(); ++index)
        overlay[command.tags[index]].set(command.value(index));
      return reply.ok();
    default:
      return execute_on_one(command, overlay[command.tags[0]], reply);
  }
}

}  // namespace sherd::dealer
