// A snapshot is changes and then a manifest. The input is a manifest and a row of changes, each with its length in
// front. A change is given its checksum here.
#include <xxhash.h>

#include "base/error.hpp"
#include "sidecar/state/change.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {
namespace {

using namespace sidecar;

bool run_manifest(const Bytes& body) {
  EntryHeader header = sample_entry(1000, EntryKind::manifest).header;
  header.public_body = body;
  if (!well_formed(header)) return false;
  const std::optional<Manifest> manifest = manifest_of(header);
  SHERD_ASSERT(manifest && manifest->base.slot < header.slot() && encode(*manifest) == body);
  return true;
}

Bytes with_checksum(ByteView body) {
  Buffer change;
  change.append(body);
  Writer{change}(uint64_t{XXH3_64bits(body.data(), body.size())});
  return Bytes(std::move(change));
}

bool run(ByteView input) {
  Reader reader(input);
  bool accepted = run_manifest(reader.read<Bytes>());
  // The second state gets only the changes that the first took, in pieces, and hashes otherwise. They must end equal.
  State first(1);
  State second(2);
  for (auto body = reader.read<ByteView>(); reader.ok(); body = reader.read<ByteView>()) {
    const Bytes change = with_checksum(body);
    try {
      apply_change(first, std::array{Plaintext{change}});
    } catch (const Error&) {
      accepted = false;
      continue;
    }
    const size_t half = change.size() / 2;
    apply_change(second,
                 std::array{Plaintext{change.slice(0, half)}, Plaintext{change.slice(half, change.size() - half)}});
  }
  SHERD_ASSERT(first == second && first.keyspace.memory_bytes() == second.keyspace.memory_bytes());
  return accepted;
}

/// Every kind of operation from `Kind` on, with its fields at their defaults.
template <size_t Kind = 0>
void add_every_kind(std::vector<Operation>& operations) {
  if constexpr (Kind < std::variant_size_v<Operation>) {
    operations.emplace_back(std::in_place_index<Kind>);
    add_every_kind<Kind + 1>(operations);
  }
}

std::vector<Bytes> seeds() {
  std::vector<Operation> operations{
      PutString{0, bytes_of("key"), bytes_of("value")}, PutString{0, bytes_of("other"), bytes_of("1")},
      EraseKey{0, bytes_of("key")}, OpenSession{NodeId(1), {7}},
      RecordOutcome{SessionNumber(1), Sequence(2), Sequence(1), {1, bytes_from("+OK\r\n")}}};
  operations.emplace_back(SessionTable{.latest = SessionNumber(1), .rows = {{SessionNumber(1), NodeId(1)}}});
  operations.emplace_back(CopyOutcome{SessionNumber(1), Sequence(3), 1, {4, 0, bytes_of(":1\r\n")}});
  operations.emplace_back(CopyString{0, bytes_of("copied"), {6, 0, bytes_of("one")}});
  operations.emplace_back(CopyString{0, bytes_of("copied"), {6, 3, bytes_of("two")}});
  const Word word(uint64_t{7});
  for (const Type type : {Type::hash, Type::list, Type::sorted_set}) {
    operations.insert(operations.end(),
                      {ChooseCollection{1, bytes_of("many"), type}, PutElement{bytes_of(word), bytes_of(word)},
                       EraseElement{bytes_of("absent..")}});
  }
  operations.insert(operations.end(),
                    {SetExpiry{1, bytes_of("many"), 5}, MoveCollection{1, bytes_of("many"), 2, bytes_of("moved")},
                     PatchString{{0, bytes_of("other"), {9, 4, bytes_of("patch")}}}, PutExtent{1, bytes_of("bulk")}});
  add_every_kind(operations);

  std::vector<Bytes> all;
  for (const size_t operations_per_change : {size_t{1}, operations.size()}) {
    Buffer seed;
    Writer{seed}(sample_entry(9, EntryKind::manifest).header.public_body);
    ChangeWriter writer;
    for (size_t index = 0; index < operations.size(); ++index) {
      writer.add(operations[index]);
      // An element's operation needs the choice of its collection in the same change.
      const bool goes_on = std::holds_alternative<ChooseCollection>(operations[index]) ||
                           std::holds_alternative<PutElement>(operations[index]);
      if (goes_on || (index + 1) % operations_per_change != 0) continue;
      const Bytes change = writer.finish().bytes;
      Writer{seed}(change.slice(0, change.size() - sizeof(uint64_t)));
    }
    all.emplace_back(std::move(seed));
  }
  return all;
}

}  // namespace

Target snapshot_target() { return {"snapshot", run, seeds}; }

}  // namespace sherd::fuzz
