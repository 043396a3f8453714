// The state diff that the log carries: effects, never commands, so applying one needs no clock and no command table.
//
// Format, in base/codec.hpp's encoding (`bytes` is a u32 count, then that many bytes):
//
//   u8   version, 1
//   any number of operations, applied in order, each a u8 kind and its fields:
//     0  put string       u16 database, bytes key, bytes value
//     1  erase key        u16 database, bytes key
//     2  open session     u16 node, 16 bytes client id
//     3  record outcome   u64 session, u64 sequence, u64 floor, u32 commands executed, bytes RESP replies
//     4  session table    u64 latest session, u32 count, then for each: u64 session, u16 node, 16 bytes client id,
//                         u64 floor
//     5  copy outcome     u64 session, u64 sequence, u32 commands executed, range of the RESP replies
//     6  copy string      u16 database, bytes key, range of the value
//   u64  XXH3-64 of all that precedes it
//
// Kinds 4 to 6 make up a snapshot, whose first operation is the session table. A range is u32 total size, u32 offset,
// bytes. A copy takes effect with its last range, and only if what it names is absent. So on a whole state a snapshot
// changes nothing, and costs one look-up for each copy.
//
// The database is 0. Another type's operations are further kinds, which name the key and the element that changed.
// The checksum is shared along with the rest, so no untrusted node sees it. It catches a wrong reconstruction.
#pragma once

#include <span>
#include <variant>

#include "base/secrets.hpp"
#include "sidecar/state/state.hpp"

namespace sherd::sidecar {

struct PutString {
  uint16_t database = 0;
  ByteView key;
  ByteView value;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.value); }
};

struct EraseKey {
  uint16_t database = 0;
  ByteView key;

  static auto fields(auto& self) { return std::tie(self.database, self.key); }
};

struct CopyOutcome {
  SessionNumber session;
  Sequence sequence;
  uint32_t executed = 0;
  Range value;

  static auto fields(auto& self) { return std::tie(self.session, self.sequence, self.executed, self.value); }
};

struct CopyString {
  uint16_t database = 0;
  ByteView key;
  Range value;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.value); }
};

/// The index is the kind on disk: add only at the end.
using Operation = std::variant<PutString, EraseKey, OpenSession, RecordOutcome, SessionTable, CopyOutcome, CopyString>;

class ChangeWriter {
 public:
  void add(const Operation& operation);
  /// The same bytes, written sooner.
  void add(const PutString& put);
  void add(const CopyString& copy);
  /// Makes room for that many more, so that the change is not moved as it grows.
  void reserve(size_t bytes);
  bool empty() const { return out_.empty(); }
  size_t size() const { return out_.size(); }
  /// Needs at least one operation, and leaves the writer empty.
  Plaintext finish();

 private:
  void begin();

  Buffer out_;
};

/// Applies the change that the pieces make when joined. If it is damaged, throws Error and leaves `state` as it was.
void apply_change(State& state, std::span<const Plaintext> pieces);

/// Whether the change is the first of a snapshot.
bool starts_snapshot(std::span<const Plaintext> pieces);

}  // namespace sherd::sidecar
