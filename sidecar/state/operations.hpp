// The operations of which a change is made. They are effects, never commands, so applying one needs no clock and no
// command table. Each is a u8 kind and its fields, in base/codec.hpp's encoding (`bytes` is a u32 count and the bytes):
//
//    0  put string         u16 database, bytes key, bytes value. The key no longer expires
//    1  erase key          u16 database, bytes key
//    2  open session       u16 node, 16 bytes client id
//    3  record outcome     u64 session, u64 sequence, u64 floor, u32 commands executed, bytes RESP replies
//    4  session table      u64 latest session, u32 count, then for each: u64 session, u16 node, 16 bytes client id,
//                          u64 floor
//    5  copy outcome       u64 session, u64 sequence, u32 commands executed, range of the RESP replies
//    6  copy string        u16 database, bytes key, range of the value
//    7  patch string       the same
//    8  set expiry         u16 database, bytes key, i64 milliseconds of Unix time, or 0 for none
//    9  choose collection  u16 database, bytes key, u8 type. The next two kinds edit the one last chosen in this change
//   10  put element        bytes name, bytes value. Creates the collection if need be
//   11  erase element      bytes name. The key goes with its last element
//   12  move collection    u16 database, bytes key, u16 new database, bytes new key
//   13  empty database     u16 database
//   14  put extent         u64 id, bytes
//   15  erase extent       u64 id
//   16  notice             see Notice. It changes nothing
//
// A range is u32 total size, u32 offset, bytes. Kinds 6 and 7 both give the string that size and write the range. They
// are two so that a build that takes 6 to be a mere copy refuses a client's patch. Kinds 4 to 6 occur only in a
// snapshot, whose first operation is the session table. An outcome's copy takes effect with its last range.
//
// Only a move reads the state, and a snapshot copies whatever is moved while it runs. Any other operation overwrites.
// So on the part of a state that a snapshot has so far given, each leaves a part of the right state; and on a whole
// state, a snapshot changes nothing but the places of extents.
#pragma once

#include <variant>

#include "sidecar/state/state.hpp"

namespace sherd::sidecar {

struct PutString {
  DatabaseId database = 0;
  ByteView key;
  ByteView value;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.value); }
};

struct EraseKey {
  DatabaseId database = 0;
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
  DatabaseId database = 0;
  ByteView key;
  Range value;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.value); }
};

struct PatchString : CopyString {};

struct SetExpiry {
  DatabaseId database = 0;
  ByteView key;
  UnixTime expires_at = no_expiry;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.expires_at); }
};

struct ChooseCollection {
  DatabaseId database = 0;
  ByteView key;
  Type type = Type::hash;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.type); }
};

struct PutElement {
  ByteView name;
  ByteView value;

  static auto fields(auto& self) { return std::tie(self.name, self.value); }
};

struct EraseElement {
  ByteView name;

  static auto fields(auto& self) { return std::tie(self.name); }
};

struct MoveCollection {
  DatabaseId database = 0;
  ByteView key;
  DatabaseId new_database = 0;
  ByteView new_key;

  static auto fields(auto& self) { return std::tie(self.database, self.key, self.new_database, self.new_key); }
};

struct EmptyDatabase {
  DatabaseId database = 0;

  static auto fields(auto& self) { return std::tie(self.database); }
};

struct PutExtent {
  ExtentId id = 0;
  ByteView bytes;

  static auto fields(auto& self) { return std::tie(self.id, self.bytes); }
};

struct EraseExtent {
  ExtentId id = 0;

  static auto fields(auto& self) { return std::tie(self.id); }
};

/// One client of one node's process, for good.
struct Caller {
  SessionNumber session;
  uint64_t connection = 0;

  auto operator<=>(const Caller&) const = default;
  static auto fields(auto& self) { return std::tie(self.session, self.connection); }
};

/// Word for subscribers. It travels in the log so that all get it in one order, once, and only if it is committed.
struct Notice {
  enum class Kind : uint8_t {
    /// A change to the recipient's subscriptions takes effect here. `message` is what the change was tagged with.
    mark,
    message,
    /// For those that subscribe to `pattern`.
    pattern_message,
    shard_message,
  };

  Kind kind = Kind::mark;
  std::vector<Caller> recipients;
  Bytes pattern;
  Bytes channel;
  Bytes message;

  static auto fields(auto& self) {
    return std::tie(self.kind, self.recipients, self.pattern, self.channel, self.message);
  }
};

/// The index is the kind on disk: add only at the end.
using Operation = std::variant<PutString, EraseKey, OpenSession, RecordOutcome, SessionTable, CopyOutcome, CopyString,
                               PatchString, SetExpiry, ChooseCollection, PutElement, EraseElement, MoveCollection,
                               EmptyDatabase, PutExtent, EraseExtent, Notice>;

}  // namespace sherd::sidecar
