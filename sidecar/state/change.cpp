#include "sidecar/state/change.hpp"

#include <xxhash.h>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/overloaded.hpp"

namespace sherd::sidecar {
namespace {

constexpr uint8_t format_version = 1;
constexpr size_t usual_change_bytes = 4 * KiB;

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

void require_readable(ByteView operations) {
  for (Reader reader(operations); !reader.finished();) {
    if (!is_known(reader.read<Operation>()) || !reader.ok()) {
      throw Error("a committed change holds an operation that this build cannot read; upgrade it");
    }
  }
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
  require_readable(operations);
  const Overloaded apply{
      [&](const PutString& put) { state.keyspace.put(Item::make(text_of(put.key), text_of(put.value))); },
      [&](const EraseKey& erase) { state.keyspace.erase(text_of(erase.key)); },
      [&](const OpenSession& open) { state.sessions.apply(open); },
      [&](const RecordOutcome& record) { state.sessions.apply(record); },
      [&](const SessionTable& table) { state.sessions.apply(table); },
      [&](const CopyOutcome& copy) { restore(state, copy); },
      [&](const CopyString& copy) { restore(state, copy); },
  };
  for (Reader reader(operations); !reader.finished();) std::visit(apply, reader.read<Operation>());
}

}  // namespace

void ChangeWriter::add(const Operation& operation) {
  Writer writer(out_);
  if (out_.empty()) {
    out_.reserve(usual_change_bytes);
    writer(format_version);
  }
  writer(operation);
}

Plaintext ChangeWriter::finish() {
  SHERD_ASSERT(!empty());
  Writer{out_}(checksum_of(out_.view()));
  SHERD_ASSERT(out_.size() <= limits::change_bytes);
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
    if (position < piece.bytes.size()) return piece.bytes.view()[position] == Operation(SessionTable()).index();
    position -= piece.bytes.size();
  }
  return false;
}

}  // namespace sherd::sidecar
