#include "sidecar/state/change.hpp"

#include <xxhash.h>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/overloaded.hpp"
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

bool is_known(const Operation& operation) {
  return std::visit(
      [](const auto& named) {
        bool known = true;
        if constexpr (requires { named.database; }) known = named.database == 0;
        if constexpr (requires { named.value.valid(); }) known = known && named.value.valid();
        return known;
      },
      operation);
}

/// Empty unless the operation names one.
std::string_view key_of(const Operation& operation) {
  return std::visit(
      [](const auto& named) {
        std::string_view key;
        if constexpr (requires { named.key; }) key = text_of(named.key);
        return key;
      },
      operation);
}

/// Returns each operation's key.
std::vector<std::string_view> require_readable(ByteView operations) {
  std::vector<std::string_view> keys;
  for (Reader reader(operations); !reader.finished();) {
    const auto operation = reader.read<Operation>();
    if (!is_known(operation) || !reader.ok()) {
      throw Error("a committed change holds an operation that this build cannot read; upgrade it");
    }
    keys.push_back(key_of(operation));
  }
  return keys;
}

void restore(State& state, const CopyOutcome& copy) {
  if (state.sessions.find(copy.session, copy.sequence) != nullptr) return;
  if (const std::optional<Bytes> replies = state.assembly.add(copy.value)) {
    state.sessions.apply(RecordOutcome{copy.session, copy.sequence, Sequence(), {copy.executed, *replies}});
  }
}

void restore(State& state, const CopyString& copy) {
  const std::string_view key = text_of(copy.key);
  if (state.keyspace.find(key) != nullptr) return;
  if (copy.value.whole()) {
    state.keyspace.put(Item::make(key, text_of(copy.value.bytes)));
  } else if (const std::optional<Bytes> value = state.assembly.add(copy.value)) {
    state.keyspace.put(Item::make(key, text_of(value->view())));
  }
}

void apply_whole(State& state, ByteView change) {
  const ByteView operations = unwrap(change);
  const std::vector<std::string_view> keys = require_readable(operations);
  const Overloaded apply{
      [&](const PutString& put) { state.keyspace.write(text_of(put.key), text_of(put.value)); },
      [&](const EraseKey& erase) { state.keyspace.erase(text_of(erase.key)); },
      [&](const OpenSession& open) { state.sessions.apply(open); },
      [&](const RecordOutcome& record) { state.sessions.apply(record); },
      [&](const SessionTable& table) { state.sessions.apply(table); },
      [&](const CopyOutcome& copy) { restore(state, copy); },
      [&](const CopyString& copy) { restore(state, copy); },
  };
  Reader reader(operations);
  for (size_t index = 0; index < keys.size(); ++index) {
    if (index % Keyspace::prefetch_keys == 0) state.keyspace.prefetch(std::span(keys).subspan(index));
    std::visit(apply, reader.read<Operation>());
  }
}

}  // namespace

void ChangeWriter::begin() {
  out_.reserve(usual_change_bytes);
  Writer{out_}(format_version);
}

void ChangeWriter::reserve(size_t bytes) { out_.reserve(out_.size() + bytes); }

void ChangeWriter::add(const Operation& operation) {
  if (out_.empty()) begin();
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

Plaintext ChangeWriter::finish() {
  SHERD_ASSERT(!empty());
  Writer{out_}(checksum_of(out_.view()));
  SHERD_ASSERT(out_.size() <= limits::change_bytes);
  // A change is kept until the slowest voter has it, so room that was reserved in vain must not be.
  if (out_.capacity() > 2 * out_.size() + usual_change_bytes) return {Bytes::copy_of(std::exchange(out_, {}).view())};
  return {Bytes(std::move(out_))};
}

void apply_change(State& state, std::span<const Plaintext> pieces) {
  if (pieces.size() == 1) return apply_whole(state, pieces.front().bytes.view());
  Buffer joined;
  for (const Plaintext& piece : pieces) joined.append(piece.bytes.view());
  apply_whole(state, joined.view());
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
