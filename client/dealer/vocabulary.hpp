// The commands that a dealer offers, and the checks that need no node.
#pragma once

#include <string>

#include "client/dealer/order.hpp"
#include "client/dealer/settings.hpp"

namespace sherd::dealer {

struct LocalCall;

/// Why a command is not even queued. It spoils a transaction, as an error in its reply does not.
struct Objection {
  std::string error;
};

struct Entry {
  /// Who deals with it: one of the two functions, or else the dialogue itself.
  enum class Role : uint8_t { plain, multi, exec, discard, unwatch, quit };
  enum Flag : uint8_t {
    writes = 1,
    reads = 2,
    before_password = 4,
    not_in_multi = 8,
    only_byzantine = 16,
    not_byzantine = 32,
    needs_replica = 64
  };

  std::string_view name;
  /// The number of arguments with the name, or its negative if there may be more.
  int arity = 0;
  unsigned flags = 0;
  /// For a command that needs the nodes. It may throw Objection.
  Command (*parse)(Arguments) = nullptr;
  void (*local)(LocalCall&) = nullptr;
  Role role = Role::plain;
  /// As COMMAND gives them.
  struct {
    int first = 0, last = 0, step = 0;
  } keys;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool suits_cluster(const Settings& settings) const { return !has(settings.council ? not_byzantine : only_byzantine); }
  bool is_offered(const Settings& settings) const {
    return suits_cluster(settings) && !(has(needs_replica) && settings.replica.empty());
  }
  bool takes(size_t arguments) const {
    return arity < 0 ? arguments >= static_cast<size_t>(-arity) : arguments == static_cast<size_t>(arity);
  }
};

std::span<const Entry> keyspace_commands();
std::span<const Entry> crdt_commands();
std::span<const Entry> errand_commands();
std::span<const Entry> connection_commands();
std::vector<const Entry*> offered_commands(const Settings& settings);
/// Null if there is none.
const Entry* find_command(std::string_view name);

/// `word` is in lower case.
bool is_word(std::string_view argument, std::string_view word);
/// Enough of an argument to quote.
std::string_view excerpt(std::string_view argument);
std::string arity_error(std::string_view name);
/// A command whose reply is that error.
Command failing(std::string_view error);

}  // namespace sherd::dealer
