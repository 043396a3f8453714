// What the handler of a command that runs on the leader is given. Its arity has been checked, and the keys that its row
// names; it writes exactly one reply.
//
// It need not think of limits on its reply or its edits. If it passes one, all that it did is rolled back, and it is
// either refused or sent again with more room. Only a loop that could run far past them asks exhausted().
#pragma once

#include <functional>

#include "protocol/resp/reply_writer.hpp"
#include "sidecar/commands/arguments.hpp"
#include "sidecar/dice.hpp"
#include "sidecar/origin.hpp"
#include "sidecar/scripting/script.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

class ExtentReader;

using WallClock = std::function<UnixTime()>;

/// One database of a draft, as of one time. See Draft for what each edit does.
///
/// Finding a key that has expired erases it, in a read too. So no client learns that a key is gone before the log says
/// so, and a leader with a slower clock cannot bring it back. The edits here do not look at expiry: find the key first.
struct Keys {
  Draft& draft;
  DatabaseId database = 0;
  /// A key whose time is before this has expired.
  UnixTime horizon = 0;

  Keys in(DatabaseId other) const { return {draft, other, horizon}; }
  const Database& all() const { return draft.keyspace()[database]; }
  bool has_expired(const Item& item) const { return item.expires_at() != no_expiry && item.expires_at() < horizon; }

  const Item* find(std::string_view key) const {
    const Item* item = all().find(key);
    if (item == nullptr || !has_expired(*item)) return item;
    draft.erase(database, key);
    return nullptr;
  }
  /// False if it was absent, or had expired.
  bool erase(std::string_view key) const { return find(key) != nullptr && draft.erase(database, key); }

  const Item& put(std::string_view key, std::string_view value) const { return draft.put(database, key, value); }
  void patch(std::string_view key, size_t offset, std::string_view bytes) const {
    draft.patch(database, key, offset, bytes);
  }
  void set_expiry(const Item& item, UnixTime expires_at) const { draft.set_expiry(database, item, expires_at); }
  bool put_element(std::string_view key, Type type, const Element& element) const {
    return draft.put_element(database, key, type, element);
  }
  bool erase_element(std::string_view key, std::string_view name) const {
    return draft.erase_element(database, key, name);
  }
};

/// What the leader lends to commands.
struct Facilities {
  const SidecarSettings& settings;
  /// For measuring how long something takes. Commands go by Occasion::now.
  WallClock clock;
  Dice dice;
  ExtentReader& extents;
  scripting::CompiledScripts compiled_scripts;
  /// How many nodes besides the leader are sure to hold a write that has been answered.
  int64_t replicas = 0;
  /// What scripts and other slow commands have taken of this turn of the event loop.
  Duration turn_time{};

  /// No further command should start in this turn: the thread must also keep the followers' trust.
  bool turn_is_over() const { return turn_time > 10ms; }
};

/// What holds for all the commands of one request.
struct Occasion {
  Facilities& facilities;
  const Origin& origin;
  /// Zero unless the request is logged.
  SessionNumber session;
  /// It stands still during a transaction or a script.
  UnixTime now = 0;
  /// The disks are full, so a read must edit nothing. Keys do not expire meanwhile.
  bool frozen = false;
  /// What scripts have taken of the present command. Those of a transaction share one limit.
  Duration script_time{};
  /// If a command sets this, all that it did is rolled back, and this is its reply.
  std::string refusal;

  Caller caller() const { return {session, origin.holder}; }
};

struct KeyspaceCall {
  Arguments arguments;
  resp::ReplyWriter& reply;
  /// The selected database. Only a command that is logged may edit it, other than by finding keys.
  Keys keys;
  Occasion& occasion;
  /// What the draft's weight must not pass.
  size_t most_weight = 0;
  /// Within a transaction, a script or ONCE.RUN, where nothing blocks.
  bool nested = false;
  /// Set, with no reply, by a command that needs extents which are still being read. It is run again later.
  bool deferred = false;

  /// For a command that this one runs.
  KeyspaceCall inner(Arguments words, resp::ReplyWriter& writer) const {
    return {words, writer, keys, occasion, most_weight, true};
  }

  UnixTime now() const { return occasion.now; }
  Dice& dice() const { return occasion.facilities.dice; }
  bool out_of_memory() const {
    const size_t cap = occasion.facilities.settings.max_memory;
    return cap != 0 && keys.draft.keyspace().capped_bytes() > cap;
  }
  /// The command will be refused whatever it does now, so it may return at once, with its reply unfinished.
  bool exhausted() const {
    return reply.size() > limits::reply_bytes + 2 * MiB || keys.draft.weight() > most_weight ||
           !occasion.refusal.empty();
  }

  /// Nothing, and it has replied, if the key has another type. Null if it is absent.
  std::optional<const Item*> find(std::string_view key, Type type) const {
    const Item* item = keys.find(key);
    if (item == nullptr || item->type() == type) return item;
    reply.error(type_error);
    return std::nullopt;
  }
};

}  // namespace sherd::sidecar
