#include "cli/import/copier.hpp"

#include <algorithm>
#include <array>

#include "base/limits.hpp"
#include "base/randomness.hpp"
#include "cli/console.hpp"

namespace sherd::cli::importing {
namespace {

constexpr std::string_view page_keys = "512";
/// About this much is read from the source at once, and written in one command.
constexpr size_t piece_bytes = 1 * MiB;
constexpr size_t most_piece_elements = 1024;
/// If the source does not say how large a collection is.
constexpr size_t guessed_element_bytes = 16 * KiB;
constexpr size_t most_reasons = 1000;
constexpr size_t longest_quote = 200;

struct Type {
  std::string_view name;
  std::string_view length;
  std::string_view read;
  std::string_view write;
  /// How many of the reply's elements make one of the collection's.
  size_t width;
};

constexpr std::array types{Type{"string", "STRLEN", "GET", "SET", 0}, Type{"list", "LLEN", "LRANGE", "RPUSH", 1},
                           Type{"set", "SCARD", "SSCAN", "SADD", 1}, Type{"hash", "HLEN", "HSCAN", "HSET", 2},
                           Type{"zset", "ZCARD", "ZSCAN", "ZADD", 2}};

/// As redis-cli takes it between double quotes.
std::string spell(std::string_view key) {
  std::string text;
  for (const char letter : key.substr(0, longest_quote)) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    text += plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<uint8_t>(letter));
  }
  return key.size() > longest_quote ? text + "..." : text;
}

std::string describe_refusal(const Reply& error) {
  if (error.is_error("WRONGTYPE")) return "its type changed while it was being copied";
  return "the source says: " + printable(error.text, longest_quote);
}

void require_scan_reply(const Reply& reply) {
  if (reply.elements.size() != 2 || reply.elements[0].text.empty()) throw Error("the source's scan gave no cursor");
}

}  // namespace

void Tally::leave_out(uint32_t database, std::string_view key, const std::string& why) {
  ++left_out;
  complain(fmt::format("left out \"{}\" of database {}: {}", spell(key), database, why));
  if (reasons.size() < most_reasons)
    reasons.emplace_back(Facts{{"database", database}, {"key", spell(key)}, {"reason", why}});
}

struct Copier::Key {
  std::string name;
  const Type* type = nullptr;
  /// In milliseconds since 1970, or empty.
  std::string expiry;
  size_t piece_elements = 1;
  /// An estimate, for the first piece.
  size_t bytes = 0;

  /// A scan's, or the index in a list.
  std::string cursor = "0";
  bool read_whole = false;
  size_t elements_read = 0;
  std::string draft;
  size_t writes = 0;
  /// Why it cannot be copied.
  std::string problem;

  bool is_string() const { return type->name == "string"; }
  bool is_list() const { return type->name == "list"; }
  void refuse(std::string why) {
    if (problem.empty()) problem = std::move(why);
  }
};

Copier::Copier(Source& source, Target* target, uint32_t database, Existing existing, Tally& tally)
    : source_(source),
      target_(target),
      database_(database),
      existing_(existing),
      tally_(tally),
      draft_stem_(fmt::format("{}{:016x}:", draft_prefix, SystemRandomness().draw<uint64_t>())) {}

void Copier::copy(const std::function<void()>& after_each_page) try {
  source_.ask({"SELECT", std::to_string(database_)});
  source_.send({"PEXPIRETIME", draft_stem_});
  tells_expiry_times_ = !source_.receive().is_error();
  std::string cursor = "0";
  do {
    Reply page = source_.ask({"SCAN", cursor, "COUNT", page_keys});
    require_scan_reply(page);
    cursor = page.elements[0].text;
    const Keys keys = survey(page.elements[1].elements);
    measure(keys);
    copy_page(keys);
    after_each_page();
  } while (cursor != "0");
  if (target_ != nullptr) target_->drain();
} catch (const std::exception&) {
  if (!drafts_.empty() && !target_->remove_hastily({drafts_.begin(), drafts_.end()})) {
    complain(fmt::format("database {} may still hold unfinished copies. Remove the keys {}*", database_, draft_stem_));
  }
  throw;
}

Copier::Keys Copier::survey(std::vector<Reply>& names) {
  for (const Reply& name : names) source_.send({"TYPE", name.text});
  Keys keys;
  for (Reply& name : names) {
    const Reply answer = source_.receive();
    const auto* type = std::ranges::find(types, answer.text, &Type::name);
    const auto leave_out = [&](const std::string& why) { tally_.leave_out(database_, name.text, why); };
    if (answer.is_error()) {
      leave_out(describe_refusal(answer));
    } else if (answer.text == "none") {
      ++tally_.vanished;
    } else if (target_ == nullptr) {
      leave_out(fmt::format("Sherd has the databases 0 to {}", limits::databases - 1));
    } else if (type == types.end()) {
      leave_out(fmt::format("Sherd's keyspace has no type {}", printable(answer.text, longest_quote)));
    } else if (name.text.size() > limits::key_bytes) {
      leave_out(fmt::format("its name is over the limit of {} KiB", limits::key_bytes / KiB));
    } else {
      keys.push_back(std::make_shared<Key>(Key{std::move(name.text), type}));
    }
  }
  return keys;
}

void Copier::measure(const Keys& keys) {
  for (const KeyPointer& key : keys) {
    source_.send({key->type->length, key->name});
    if (!key->is_string()) source_.send({"MEMORY", "USAGE", key->name});
  }
  for (const KeyPointer& key : keys) {
    const Reply answer = source_.receive();
    if (answer.is_error()) key->refuse(describe_refusal(answer));
    const auto length = static_cast<size_t>(std::max<int64_t>(answer.integer, 1));
    if (key->is_string()) {
      key->bytes = length;
      if (length > limits::value_bytes)
        key->refuse(fmt::format("it is over the limit of {} MiB", limits::value_bytes / MiB));
      continue;
    }
    const int64_t usage = source_.receive().integer;
    const size_t element_bytes = usage > 0 ? static_cast<size_t>(usage) / length + 1 : guessed_element_bytes;
    key->piece_elements = std::clamp<size_t>(piece_bytes / element_bytes, 1, most_piece_elements);
    key->bytes = element_bytes * std::min(length, key->piece_elements);
  }
}

void Copier::copy_page(const Keys& keys) {
  Keys group;
  size_t bytes = 0;
  for (const KeyPointer& key : keys) {
    if (!key->problem.empty()) {
      tally_.leave_out(database_, key->name, key->problem);
      continue;
    }
    group.push_back(key);
    bytes += key->bytes;
    if (bytes < piece_bytes) continue;
    copy_together(std::exchange(group, {}));
    bytes = 0;
  }
  copy_together(group);
}

void Copier::copy_together(std::span<const KeyPointer> keys) {
  for (const KeyPointer& key : keys) {
    request_piece(*key);
    source_.send({tells_expiry_times_ ? "PEXPIRETIME" : "PTTL", key->name});
  }
  // All of it is read before anything is written, since a wait for the cluster would make what PTTL said stale.
  std::vector<Reply> pieces;
  for (const KeyPointer& key : keys) {
    pieces.push_back(source_.receive());
    const Reply expiry = source_.receive();
    const int64_t since = tells_expiry_times_ ? 0 : std::chrono::system_clock::now().time_since_epoch() / 1ms;
    if (expiry.integer >= 0) key->expiry = std::to_string(since + expiry.integer);
    if (expiry.is_error()) key->refuse(describe_refusal(expiry));
    if (pieces.back().is_error()) key->refuse(describe_refusal(pieces.back()));
    // It has gone since it was read, and its expiry with it. Copied without one, it would live for ever.
    constexpr int64_t no_such_key = -2;
    if (expiry.integer == no_such_key) pieces.back() = {};
  }
  for (size_t index = 0; index < keys.size(); ++index) {
    const KeyPointer& key = keys[index];
    const Reply piece = std::move(pieces[index]);
    if (!key->problem.empty()) {
      tally_.leave_out(database_, key->name, key->problem);
    } else if (piece.type == SHERD_TYPE_NULL) {
      ++tally_.vanished;
    } else if (key->is_string()) {
      write_string(key, piece);
    } else {
      write_piece(key, piece);
      copy_rest(key);
    }
  }
}

void Copier::request_piece(const Key& key) {
  if (key.is_string()) return source_.send({key.type->read, key.name});
  if (key.is_list()) {
    return source_.send({key.type->read, key.name, std::to_string(key.elements_read),
                         std::to_string(key.elements_read + key.piece_elements - 1)});
  }
  source_.send({key.type->read, key.name, key.cursor, "COUNT", std::to_string(key.piece_elements)});
}

void Copier::write_string(const KeyPointer& key, const Reply& value) {
  Arguments command{key->type->write, key->name, value.text};
  if (existing_ != Existing::replace) command.emplace_back("NX");
  if (!key->expiry.empty()) command.insert(command.end(), {"PXAT", key->expiry});
  target_->send(command, [this, key](const Answer& answer) {
    if (!answer.refusal.empty()) return tally_.leave_out(database_, key->name, answer.refusal);
    on_placed(*key, sherd_reply_type(answer.reply) != SHERD_TYPE_NULL);
  });
}

void Copier::write_piece(const KeyPointer& key, const Reply& piece) {
  if (piece.is_error()) return key->refuse(describe_refusal(piece));
  if (key->is_list()) {
    key->read_whole = piece.elements.size() < key->piece_elements;
    return write_elements(key, piece.elements);
  }
  require_scan_reply(piece);
  key->cursor = piece.elements[0].text;
  key->read_whole = key->cursor == "0";
  write_elements(key, piece.elements[1].elements);
}

void Copier::write_elements(const KeyPointer& key, const std::vector<Reply>& elements) {
  const size_t width = key->type->width;
  key->elements_read += elements.size() / width;
  if (key->draft.empty() && !elements.empty()) {
    key->draft = draft_stem_ + std::to_string(++drafts_made_);
    drafts_.insert(key->draft);
  }
  for (size_t next = 0; next + width <= elements.size() && key->problem.empty(); ++key->writes) {
    Arguments command{key->type->write, key->draft};
    for (size_t bytes = 0; next + width <= elements.size() && command.size() < 4 * most_piece_elements; next += width) {
      const size_t first = command.size();
      for (size_t part = 0; part < width; ++part) bytes += elements[next + part].text.size();
      if (bytes > piece_bytes && first > 2) break;
      for (size_t part = 0; part < width; ++part) command.emplace_back(elements[next + part].text);
      // A scan gives the member first, and ZADD takes the score first.
      if (key->type->name == "zset") std::swap(command[first], command[first + 1]);
    }
    target_->send(command, [key](const Answer& answer) { key->refuse(answer.refusal); });
  }
}

void Copier::copy_rest(const KeyPointer& key) {
  const bool in_pieces = !key->read_whole;
  if (in_pieces && existing_ != Existing::replace && target_->ask({"EXISTS", key->name}) != 0) {
    discard_draft(*key);
    return on_placed(*key, false);
  }
  while (!key->read_whole && key->problem.empty()) {
    request_piece(*key);
    write_piece(key, source_.receive());
  }
  // If one write of several is refused, the rename must not follow. If the only one is, there is nothing to rename.
  if (key->writes > 1) target_->drain();
  if (!key->problem.empty()) {
    discard_draft(*key);
    tally_.leave_out(database_, key->name, key->problem);
  } else if (key->writes == 0 || (in_pieces && source_.ask({"EXISTS", key->name}).integer == 0)) {
    discard_draft(*key);
    ++tally_.vanished;
  } else {
    publish(key);
  }
}

void Copier::publish(const KeyPointer& key) {
  if (key->expiry.empty()) return rename_draft(key);
  // The rename waits for the answer. It could succeed though this fails, and the key would then live for ever.
  target_->send({"PEXPIREAT", key->draft, key->expiry}, [this, key](const Answer& answer) {
    key->refuse(answer.refusal);
    if (key->problem.empty()) return rename_draft(key);
    discard_draft(*key);
    tally_.leave_out(database_, key->name, key->problem);
  });
}

void Copier::rename_draft(const KeyPointer& key) {
  const bool replaces = existing_ == Existing::replace;
  target_->send({replaces ? "RENAME" : "RENAMENX", key->draft, key->name}, [this, key, replaces](const Answer& answer) {
    const bool expired = !key->expiry.empty() && answer.refusal == "ERR no such key";
    if (!expired) key->refuse(answer.refusal);
    const bool placed = answer.refusal.empty() && (replaces || sherd_reply_integer(answer.reply) == 1);
    if (placed) {
      drafts_.erase(key->draft);
    } else {
      discard_draft(*key);
    }
    if (!key->problem.empty()) return tally_.leave_out(database_, key->name, key->problem);
    if (!expired) return on_placed(*key, placed);
    ++tally_.vanished;
  });
}

void Copier::on_placed(const Key& key, bool placed) {
  if (placed) {
    ++tally_.copied;
  } else if (existing_ == Existing::keep) {
    ++tally_.kept;
  } else {
    tally_.leave_out(database_, key.name,
                     "the cluster has it by now. Another client wrote it, or the source listed it twice as it shrank");
  }
}

void Copier::discard_draft(const Key& key) {
  if (key.draft.empty()) return;
  target_->send({"DEL", key.draft}, [this, draft = key.draft](const Answer& answer) {
    if (!answer.refusal.empty()) throw Error("the cluster refuses DEL: {}", answer.refusal);
    drafts_.erase(draft);
  });
}

}  // namespace sherd::cli::importing
