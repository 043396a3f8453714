#include "client/dealer/order.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "client/dealer/body.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::dealer {

Words::Words(Arguments arguments) : count_(arguments.size()) {
  size_t offset = (count_ + 1) * sizeof(size_t);
  size_t total = offset;
  for (const std::string_view word : arguments) total += word.size();
  storage_.resize(total);
  for (size_t index = 0; index < count_; ++index) {
    store(storage_.data() + index * sizeof(size_t), offset);
    std::ranges::copy(bytes_of(arguments[index]), storage_.data() + offset);
    offset += arguments[index].size();
  }
  store(storage_.data() + count_ * sizeof(size_t), offset);
}

std::string_view Words::operator[](size_t index) const {
  const auto start = load<size_t>(storage_.data() + index * sizeof(size_t));
  const auto end = load<size_t>(storage_.data() + (index + 1) * sizeof(size_t));
  return text_of(storage_.view().subspan(start, end - start));
}

Nature Command::nature(bool veil) const {
  if (veil && is_for_strings()) return Nature::change;
  switch (verb) {
    case Verb::say:
    case Verb::exec:
      return Nature::local;
    case Verb::set:
    case Verb::integer_set:
    case Verb::integer_add:
      return Nature::blind;
    case Verb::set_if_absent:
    case Verb::set_if_present:
    case Verb::erase:
    case Verb::increment:
      return Nature::change;
    case Verb::evaluate:
      return Nature::evaluation;
    case Verb::threshold_draw:
      return Nature::threshold_draw;
    case Verb::agreed_draw:
      return Nature::agreed_draw;
    case Verb::amend_policy:
    case Verb::list_rules:
    case Verb::tell_memory_limit:
      return Nature::decree;
    case Verb::on_replica:
      return Nature::replica;
    default:
      return Nature::read;
  }
}

size_t Command::dealt_bytes(bool veil) const {
  const bool veiled = veil && is_for_strings();
  if (!veiled && (nature(false) == Nature::read || verb == Verb::erase)) return 0;
  size_t bytes = 0;
  for (size_t index = 0; index < keys(); ++index) {
    const Contents contents{key(index), has_values() ? value(index) : ""};
    bytes += veiled ? veiled_size(contents) : body_size(contents) + (has_values() ? 0 : resp::longest_integer);
  }
  if (evaluation) bytes += (evaluation->arguments.size() + material_size(evaluation->circuit)) * sizeof(Element);
  return bytes;
}

void Order::account_for(const Command& part, bool veil) {
  const Nature added = part.nature(veil);
  if (added != Nature::local) nature = nature == Nature::local || nature == added ? added : Nature::change;
  writes |= added != Nature::local && part.nature(false) != Nature::read && part.verb <= Verb::amend_policy;
  keys += part.keys();
  integers += part.verb == Verb::integer_set || part.verb == Verb::integer_add ? 1 : 0;
  dealt_bytes += part.dealt_bytes(veil);
  held_bytes += sizeof part + part.words.bytes();
  if (part.evaluation) held_bytes += part.evaluation->circuit.gates.size() * sizeof(Gate);
}

}  // namespace sherd::dealer
