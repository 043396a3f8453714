#include "sidecar/state/change.hpp"

#include <xxhash.h>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "sidecar/state/field_writer.hpp"

namespace sherd::sidecar {
namespace {

constexpr uint8_t format_version = 1;
constexpr size_t usual_change_bytes = 4 * KiB;

template <typename T>
uint8_t kind_of() {
  return static_cast<uint8_t>(Operation(T()).index());
}

uint64_t checksum_of(ByteView bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

/// Returns the operations' bytes.
ByteView unwrap(ByteView change) {
  const ByteView body = change.first(change.size() - std::min(change.size(), sizeof(uint64_t)));
  if (body.empty() || checksum_of(body) != load<uint64_t>(body.data() + body.size())) {
    throw Error(
        "a committed change fails its checksum, so it was rebuilt from a damaged share; check the nodes' disks");
  }
  if (body[0] != format_version) {
    throw Error("a committed change has format {}, and this build reads format {}; upgrade it", body[0],
                format_version);
  }
  return body.subspan(1);
}

/// Checks operations in their order.
class Vetting {
 public:
  /// Empty unless the operation names one of database 0.
  std::string_view key;

  template <typename T>
  bool operator()(const T& named) {
    bool known = true;
    key = {};
    if constexpr (requires { named.database; }) known = named.database < database_count;
    if constexpr (requires { named.key; }) {
      known = known && named.key.size() <= longest_key;
      if (named.database == 0) key = text_of(named.key);
    }
    return known && allows(named);
  }

 private:
  /// Sherd's own records put a little before a client's key.
  static constexpr size_t longest_key = 2 * limits::key_bytes;

  static bool allows(const CopyOutcome& copy) { return copy.value.valid(); }
  template <std::derived_from<CopyString> T>
  static bool allows(const T& copy) {
    return copy.value.valid() && copy.value.total <= limits::value_bytes;
  }
  bool allows(const ChooseCollection& choice) {
    chosen_ = choice.type;
    return choice.type != Type::string && choice.type <= Type::sorted_set;
  }
  bool allows(const PutElement& put) const { return fits_type(chosen_, {text_of(put.name), text_of(put.value)}); }
  bool allows(const EraseElement& erase) const {
    return chosen_ != Type::string && (chosen_ != Type::list || erase.name.size() == sizeof(uint64_t));
  }
  static bool allows(const MoveCollection& move) {
    return move.new_database < database_count && move.new_key.size() <= longest_key;
  }
  static bool allows(const Notice& notice) { return notice.kind <= Notice::Kind::shard_message; }
  template <typename T>
    requires(!std::derived_from<T, CopyString>)
  static bool allows(const T&) {
    return true;
  }

  Type chosen_ = Type::string;
};

/// Returns each operation's key in database 0.
std::vector<std::string_view> require_readable(ByteView operations) {
  std::vector<std::string_view> keys;
  Vetting vetting;
  for (Reader reader(operations); !reader.finished();) {
    const auto operation = reader.read<Operation>();
    if (!reader.ok() || !std::visit(vetting, operation)) {
      throw Error("a committed change holds an operation that this build cannot read; upgrade it");
    }
    keys.push_back(vetting.key);
  }
  return keys;
}

class Aftermath {
 public:
  Aftermath(Extents& extents, ByteView change, const EntryId& id, const NoticeTaker& take)
      : extents_(extents), change_(change), first_{id.slot - (slots_for(change.size()) - 1), id.origin}, take_(take) {}

  void operator()(const PutExtent& put) const {
    extents_.put(put.id, first_, static_cast<size_t>(put.bytes.data() - change_.data()), put.bytes);
  }
  void operator()(const EraseExtent& erase) const { extents_.erase(erase.id); }
  void operator()(const Notice& notice) const {
    if (take_) take_(notice);
  }

 private:
  Extents& extents_;
  ByteView change_;
  EntryId first_;
  const NoticeTaker& take_;
};

class Application : public Aftermath {
 public:
  Application(State& state, const Aftermath& aftermath)
      : Aftermath(aftermath), state_(state), keyspace_(state.keyspace) {}

  using Aftermath::operator();
  void operator()(const OpenSession& open) { state_.sessions.apply(open); }
  void operator()(const RecordOutcome& record) { state_.sessions.apply(record); }
  void operator()(const SessionTable& table) { state_.sessions.apply(table); }
  void operator()(const CopyOutcome& copy) {
    if (state_.sessions.find(copy.session, copy.sequence) != nullptr) return;
    if (const std::optional<Bytes> replies = state_.assembly.add(copy.value)) {
      state_.sessions.apply(RecordOutcome{copy.session, copy.sequence, Sequence(), {copy.executed, *replies}});
    }
  }

  void operator()(const PutString& put) {
    Database::Written written = keyspace_[put.database].write(text_of(put.key), text_of(put.value));
    if (written.before) keyspace_.discard(std::move(written.before));
  }
  void operator()(const EraseKey& erase) { keyspace_.discard(keyspace_[erase.database].erase(text_of(erase.key))); }
  void operator()(const CopyString& copy) {
    Database& database = keyspace_[copy.database];
    database.overwrite(*database.resize(text_of(copy.key), copy.value.total).after, copy.value.offset,
                       text_of(copy.value.bytes));
  }
  void operator()(const SetExpiry& set) {
    Database& database = keyspace_[set.database];
    if (const Item* item = database.find(text_of(set.key))) database.set_expiry(*item, set.expires_at);
  }

  void operator()(const ChooseCollection& choice) { chosen_ = choice; }
  void operator()(const PutElement& put) {
    Database& database = keyspace_[chosen_.database];
    const Item* item = find_chosen();
    if (item == nullptr) {
      Item::Owner made = Item::make(text_of(chosen_.key), std::make_unique<Collection>(chosen_.type));
      item = made.get();
      keyspace_.discard(database.put(std::move(made)));
    }
    database.put_element(*item, {text_of(put.name), text_of(put.value)});
  }
  void operator()(const EraseElement& erase) {
    const Item* item = find_chosen();
    if (item == nullptr) return;
    keyspace_[chosen_.database].erase_element(*item, text_of(erase.name));
    if (item->collection().size() == 0) keyspace_[chosen_.database].erase(text_of(chosen_.key));
  }
  void operator()(const MoveCollection& move) {
    (*this)(EraseKey{move.new_database, move.new_key});
    const Item* item = keyspace_[move.database].find(text_of(move.key));
    if (item == nullptr || item->type() == Type::string) return;
    keyspace_.move(move.database, *item, move.new_database, text_of(move.new_key));
  }
  void operator()(const EmptyDatabase& empty) { keyspace_.discard(keyspace_[empty.database].take_all()); }

 private:
  const Item* find_chosen() const {
    const Item* item = keyspace_[chosen_.database].find(text_of(chosen_.key));
    return item != nullptr && item->type() == chosen_.type ? item : nullptr;
  }

  State& state_;
  Keyspace& keyspace_;
  ChooseCollection chosen_;
};

/// Gives the pieces as one.
ByteView join(std::span<const Plaintext> pieces, Buffer& room) {
  if (pieces.size() == 1) return pieces.front().bytes.view();
  for (const Plaintext& piece : pieces) room.append(piece.bytes.view());
  return room.view();
}

}  // namespace

void ChangeWriter::begin() {
  out_.reserve(usual_change_bytes);
  Writer{out_}(format_version);
}

void ChangeWriter::reserve(size_t bytes) { out_.reserve(out_.size() + bytes); }

void ChangeWriter::add(const Operation& operation) {
  if (out_.empty()) begin();
  has_aftermath_ |= std::holds_alternative<PutExtent>(operation) || std::holds_alternative<EraseExtent>(operation) ||
                    std::holds_alternative<Notice>(operation);
  if (std::holds_alternative<ChooseCollection>(operation)) choice_ = out_.size();
  Writer{out_}(operation);
}

void ChangeWriter::add(const PutString& put) {
  if (out_.empty()) begin();
  constexpr size_t fixed_bytes = sizeof(uint8_t) + sizeof put.database + 2 * count_bytes;
  FieldWriter writer(out_.extend(fixed_bytes + put.key.size() + put.value.size()));
  writer.put(kind_of<PutString>());
  writer.put(put.database);
  writer.put(put.key);
  writer.put(put.value);
}

void ChangeWriter::add(const CopyString& copy) {
  if (out_.empty()) begin();
  constexpr size_t fixed_bytes = sizeof(uint8_t) + sizeof copy.database + 2 * sizeof(uint32_t) + 2 * count_bytes;
  FieldWriter writer(out_.extend(fixed_bytes + copy.key.size() + copy.value.bytes.size()));
  writer.put(kind_of<CopyString>());
  writer.put(copy.database);
  writer.put(copy.key);
  writer.put(copy.value.total);
  writer.put(copy.value.offset);
  writer.put(copy.value.bytes);
}

void ChangeWriter::choose(DatabaseId database, std::string_view key, Type type) {
  if (choice_ != 0) {
    const auto last = Reader(out_.view().subspan(choice_ + sizeof(uint8_t))).read<ChooseCollection>();
    if (last.database == database && last.type == type && text_of(last.key) == key) return;
  }
  add(ChooseCollection{database, bytes_of(key), type});
}

void ChangeWriter::cut_to(size_t size) {
  SHERD_ASSERT(size <= out_.size());
  out_.resize(size);
  choice_ = 0;
}

Plaintext ChangeWriter::finish() {
  SHERD_ASSERT(!empty());
  choice_ = 0;
  has_aftermath_ = false;
  Writer{out_}(checksum_of(out_.view()));
  SHERD_ASSERT(out_.size() <= limits::change_bytes);
  // A change is kept until the slowest voter has it, so room that was reserved in vain must not be.
  if (out_.capacity() > 2 * out_.size() + usual_change_bytes) return {Bytes::copy_of(std::exchange(out_, {}).view())};
  return {Bytes(std::move(out_))};
}

void apply_change(State& state, std::span<const Plaintext> pieces, const EntryId& id, const NoticeTaker& take) {
  Buffer room;
  const ByteView change = join(pieces, room);
  const ByteView operations = unwrap(change);
  const std::vector<std::string_view> keys = require_readable(operations);
  Application apply(state, Aftermath(state.extents, change, id, take));
  Reader reader(operations);
  for (size_t index = 0; index < keys.size(); ++index) {
    if (index % Database::prefetch_keys == 0) state.keyspace[0].prefetch(std::span(keys).subspan(index));
    std::visit(apply, reader.read<Operation>());
  }
}

void apply_aftermath(Extents& extents, const Plaintext& change, const EntryId& id, const NoticeTaker& take) {
  const ByteView bytes = change.bytes.view();
  const Aftermath aftermath(extents, bytes, id, take);
  const auto apply = [&](const auto& operation) {
    if constexpr (requires { aftermath(operation); }) aftermath(operation);
  };
  // This process wrote it, so it needs no checking.
  Reader reader(bytes.subspan(sizeof format_version, bytes.size() - sizeof format_version - sizeof(uint64_t)));
  while (reader.remaining() != 0) std::visit(apply, reader.read<Operation>());
}

void for_each_extent(std::span<const Plaintext> pieces, const std::function<void(const PutExtent&)>& visit) {
  Buffer room;
  for (Reader reader(unwrap(join(pieces, room))); reader.remaining() != 0;) {
    const auto operation = reader.read<Operation>();
    if (const auto* put = std::get_if<PutExtent>(&operation); put != nullptr && reader.ok()) visit(*put);
  }
}

bool starts_snapshot(std::span<const Plaintext> pieces) {
  size_t position = sizeof format_version;
  for (const Plaintext& piece : pieces) {
    if (position < piece.bytes.size()) return piece.bytes.view()[position] == kind_of<SessionTable>();
    position -= piece.bytes.size();
  }
  return false;
}

}  // namespace sherd::sidecar
