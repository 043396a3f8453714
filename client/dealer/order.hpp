// Commands that have been checked, and wait their turn.
#pragma once

#include <memory>

#include "base/clock.hpp"
#include "protocol/byzantine/request.hpp"
#include "protocol/resp/reply_writer.hpp"

namespace sherd::crdt {
enum class Verb : uint8_t;
}

namespace sherd::dealer {

using Arguments = std::span<const std::string_view>;

/// A copy of some arguments, in one allocation.
class Words {
 public:
  Words() = default;
  explicit Words(Arguments arguments);

  size_t size() const { return count_; }
  size_t bytes() const { return storage_.size(); }
  std::string_view operator[](size_t index) const;

 private:
  size_t count_ = 0;
  /// Where each starts, where the last ends, and then their bytes.
  Buffer storage_;
};

enum class Verb : uint8_t {
  /// Its one word is its reply.
  say,
  get,
  mget,
  exists,
  /// Plain SET, and MSET.
  set,
  set_if_absent,
  set_if_present,
  erase,
  increment,
  integer_set,
  integer_add,
  integer_get,
  integer_sum,
  integer_compare,
  evaluate,
  watch,
  /// Stands for `Order::queued`.
  exec,
  // From here on they touch no key.
  threshold_draw,
  agreed_draw,
  amend_policy,
  list_rules,
  tell_memory_limit,
  /// A command on a CRDT. Its words are the name, and then values, members or a node.
  on_replica,
};

/// What it takes to carry a command out.
enum class Nature : uint8_t { local, blind, read, change, evaluation, threshold_draw, agreed_draw, decree, replica };

/// It needs no tag from the keyspace, and shares a run with nothing that does.
inline bool is_errand(Nature nature) { return nature >= Nature::threshold_draw; }

struct Evaluation {
  Circuit circuit;
  /// For each of the command's keys, which are distinct.
  std::vector<bool> assigned;
  std::vector<Element> arguments;
};

/// Both ends are in it.
struct Range {
  int64_t low = 0;
  int64_t high = 0;
};

/// The arguments of an errand. A draw of bytes has none.
struct Petition {
  std::optional<Range> range;
  byzantine::Decree decree;
};

struct Command {
  Verb verb = Verb::say;
  /// Its keys, each followed by its value if it sets strings.
  Words words;
  int64_t number = 0;
  std::unique_ptr<const Evaluation> evaluation;
  std::unique_ptr<const Petition> petition;
  /// One for each key, once it is first in a run.
  std::vector<partition::Tag> tags;
  /// Which one, if it is on a CRDT.
  crdt::Verb call{};

  static Command saying(std::string_view reply) { return {Verb::say, Words({&reply, 1})}; }

  bool has_values() const { return verb >= Verb::set && verb <= Verb::set_if_present; }
  bool is_for_strings() const { return verb >= Verb::get && verb <= Verb::increment; }
  size_t keys() const {
    return verb == Verb::say || verb == Verb::on_replica ? 0 : words.size() / (has_values() ? 2 : 1);
  }
  std::string_view key(size_t index) const { return words[has_values() ? 2 * index : index]; }
  std::string_view value(size_t index) const { return words[2 * index + 1]; }

  Nature nature(bool veil) const;
  /// The most that it can be known to write, in shares.
  size_t dealt_bytes(bool veil) const;
};

/// What has one reply: a command, or a transaction.
struct Order {
  Command command;
  std::vector<Command> queued;
  /// For a transaction, that is if it watches nothing.
  Nature nature = Nature::local;
  /// It may change a key or a rule, or use up a draw.
  bool writes = false;
  bool ends_watches = false;
  /// It is MULTI, or a command that is queued.
  bool is_preamble = false;
  resp::Version version = resp::Version::resp2;
  size_t keys = 0;
  /// That it writes, with repetitions.
  size_t integers = 0;
  size_t dealt_bytes = 0;
  size_t held_bytes = 0;
  Instant arrived;

  std::span<Command> commands() { return command.verb == Verb::exec ? std::span(queued) : std::span(&command, 1); }
  /// Counts one of those in.
  void account_for(const Command& part, bool veil);
};

}  // namespace sherd::dealer
