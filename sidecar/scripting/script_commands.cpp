// EVAL and its kin. A script runs once, on the leader, and only its edits are replicated. In records::scripts, each
// script's body is a string under its SHA-1 in lower-case hexadecimal, so every later leader knows it too.
#include "protocol/resp/integer.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/help.hpp"
#include "sidecar/scripting/sandbox.hpp"

namespace sherd::sidecar {
namespace {

using scripting::Script;

constexpr std::string_view no_script_error = "NOSCRIPT No matching script. Please use EVAL.";

enum class Access : bool { read, write };

/// Null if there is none.
const Item* find_record(const KeyspaceCall& call, std::string_view digest) {
  if (digest.size() != scripting::digest_letters) return nullptr;
  std::array<char, scripting::digest_letters> key{};
  std::ranges::transform(digest, key.begin(), lower_case);
  return call.keys.in(records::scripts).find({key.data(), key.size()});
}

/// Null, and it has replied, if the body is no script.
const Script* find_compiled(KeyspaceCall& call, std::string_view digest, std::string_view body) {
  scripting::CompiledScripts& compiled = call.occasion.facilities.compiled_scripts;
  if (const Script* script = compiled.find(digest)) return script;
  std::optional<Script> script = scripting::compile(call, body);
  return script ? &compiled.keep(digest, std::move(*script)) : nullptr;
}

/// Nothing, and it has replied, if the count is wrong.
std::optional<size_t> count_keys(KeyspaceCall& call) {
  const std::optional<int64_t> count = resp::parse_integer(call.arguments[2]);
  if (!count) {
    call.reply.error(integer_error);
  } else if (*count < 0) {
    call.reply.error("ERR Number of keys can't be negative");
  } else if (static_cast<size_t>(*count) > call.arguments.size() - 3) {
    call.reply.error("ERR Number of keys can't be greater than number of args");
  } else {
    return static_cast<size_t>(*count);
  }
  return std::nullopt;
}

struct Terms {
  Access access = Access::read;
  size_t keys = 0;
  /// Before the script itself was stored.
  bool out_of_memory = false;
};

void invoke(KeyspaceCall& call, std::string_view digest, const Script& script, const Terms& terms) {
  const bool declares_writes = script.declares && !script.no_writes;
  if (declares_writes && terms.access == Access::read) {
    return call.reply.error("ERR Can not execute a script with write flag using *_ro command.");
  }
  if (declares_writes && terms.out_of_memory && !script.allow_oom) return call.reply.error(memory_error);
  const Arguments words = call.arguments.subspan(3);
  scripting::run(call, {.digest = digest,
                        .script = script,
                        .keys = words.first(terms.keys),
                        .arguments = words.subspan(terms.keys),
                        .may_write = terms.access == Access::write && !script.no_writes,
                        .lacks_memory = terms.out_of_memory && !script.declares});
}

/// Scripts are stored up to here whatever the cap, since lock libraries load the one that unlocks only when they first
/// need it. A read-only user stores no more, or it could stop all writers.
bool fits_small_store(const KeyspaceCall& call, std::string_view body) {
  return call.keys.in(records::scripts).all().memory_bytes() + body.size() <= 1 * MiB;
}

template <Access access>
void eval(KeyspaceCall& call) {
  const std::optional<size_t> keys = count_keys(call);
  if (!keys) return;
  const std::string_view body = call.arguments[1];
  const std::string digest = scripting::digest_of(body);
  const Item* record = find_record(call, digest);
  const Script* script = find_compiled(call, digest, body);
  if (script == nullptr) return;
  const Terms terms{access, *keys, call.out_of_memory()};
  if (record == nullptr && !terms.out_of_memory && !call.occasion.frozen &&
      (!call.occasion.origin.rights.read_only || fits_small_store(call, body))) {
    call.keys.in(records::scripts).put(digest, body);
  }
  invoke(call, digest, *script, terms);
}

template <Access access>
void eval_by_digest(KeyspaceCall& call) {
  if (call.arguments[1].size() != scripting::digest_letters) return call.reply.error(no_script_error);
  const std::optional<size_t> keys = count_keys(call);
  if (!keys) return;
  const Item* record = find_record(call, call.arguments[1]);
  if (record == nullptr) return call.reply.error(no_script_error);
  const Script* script = find_compiled(call, record->key(), record->value());
  if (script != nullptr) invoke(call, record->key(), *script, {access, *keys, call.out_of_memory()});
}

void load(KeyspaceCall& call) {
  const std::string_view body = call.arguments[2];
  const std::string digest = scripting::digest_of(body);
  if (find_record(call, digest) == nullptr) {
    if (!fits_small_store(call, body)) {
      if (call.out_of_memory()) return call.reply.error(memory_error);
      if (call.occasion.origin.rights.read_only) {
        return call.reply.error("NOPERM a read-only user may store scripts only until they come to 1 MiB");
      }
    }
    if (find_compiled(call, digest, body) == nullptr) return;
    call.keys.in(records::scripts).put(digest, body);
  }
  call.reply.bulk(digest);
}

void exists(KeyspaceCall& call) {
  const Arguments digests = call.arguments.subspan(2);
  call.reply.array(digests.size());
  for (const std::string_view digest : digests) call.reply.integer(find_record(call, digest) != nullptr ? 1 : 0);
}

void flush(KeyspaceCall& call) {
  if (call.occasion.origin.rights.restricted()) {
    return call.reply.error("NOPERM this user has no permissions to run the 'script|flush' command");
  }
  const Arguments options = call.arguments.subspan(2);
  if (options.size() > 1 || (options.size() == 1 && !is_word(options[0], "sync") && !is_word(options[0], "async"))) {
    return call.reply.error("ERR SCRIPT FLUSH only support SYNC|ASYNC option");
  }
  call.keys.draft.empty(records::scripts);
  call.reply.ok();
}

/// The leader takes this between scripts, and its limits end those that would need it.
void kill(KeyspaceCall& call) { call.reply.error("NOTBUSY No scripts in execution right now."); }

using enum Command::Flag;

constexpr unsigned reading = readonly | no_script | checks_rights;
constexpr unsigned writing = may_replicate | no_script | checks_rights;
constexpr Command::Keys counted_keys{.counted_at = 2};

constexpr auto rows = std::to_array<Command>({
    {"eval", -3, writing, counted_keys, eval<Access::write>, "Run a Lua script"},
    {"eval_ro", -3, reading, counted_keys, eval<Access::read>, "Run a Lua script that only reads"},
    {"evalsha", -3, writing, counted_keys, eval_by_digest<Access::write>, "Run a stored script"},
    {"evalsha_ro", -3, reading, counted_keys, eval_by_digest<Access::read>, "Run a stored script that only reads"},
    {"script", -2, container, no_keys, {}, "Manage the stored scripts"},
    {"script|exists", -3, no_script, no_keys, exists, "Tell which scripts are stored"},
    {"script|flush", -2, writing, no_keys, flush, "Forget all scripts"},
    {"script|help", 2, 0, no_keys, help, help_summary},
    {"script|kill", 2, no_script, no_keys, kill, "Answer NOTBUSY: a script ends at its time limit"},
    {"script|load", 3, writing, no_keys, load, "Store a script"},
});

}  // namespace

Family script_commands() { return {"scripting", rows}; }

}  // namespace sherd::sidecar
