// The state diff that the log carries:
//
//   u8   version, 1
//   any number of operations, applied in order: see operations.hpp
//   u64  XXH3-64 of all that precedes it
//
// The checksum is shared along with the rest, so no untrusted node sees it. It catches a wrong reconstruction.
#pragma once

#include <span>

#include "base/secrets.hpp"
#include "sidecar/state/operations.hpp"

namespace sherd::sidecar {

class ChangeWriter {
 public:
  void add(const Operation& operation);
  /// The same bytes, written sooner.
  void add(const PutString& put);
  void add(const CopyString& copy);
  /// Adds nothing if that collection is the chosen one already.
  void choose(DatabaseId database, std::string_view key, Type type);

  /// Makes room for that many more, so that the change is not moved as it grows.
  void reserve(size_t bytes);
  /// Back to a size that it had.
  void cut_to(size_t size);
  bool empty() const { return out_.empty(); }
  size_t size() const { return out_.size(); }
  /// Whether it may hold anything for apply_aftermath().
  bool has_aftermath() const { return has_aftermath_; }
  /// Needs at least one operation, and leaves the writer empty.
  Plaintext finish();

 private:
  void begin();

  Buffer out_;
  /// Where the last choice of a collection is. Zero if there is none.
  size_t choice_ = 0;
  bool has_aftermath_ = false;
};

using NoticeTaker = std::function<void(const Notice&)>;

/// Applies the change that the pieces make when joined; the last of them is the entry `id`. If the change is damaged,
/// throws Error and leaves `state` as it was.
void apply_change(State& state, std::span<const Plaintext> pieces, const EntryId& id = {},
                  const NoticeTaker& take = {});

/// Applies only what a leader cannot do before its change is committed: it places extents, and hands over notices.
void apply_aftermath(Extents& extents, const Plaintext& change, const EntryId& id, const NoticeTaker& take = {});

/// Throws Error if the change is damaged.
void for_each_extent(std::span<const Plaintext> pieces, const std::function<void(const PutExtent&)>& visit);

/// Whether the change is the first of a snapshot.
bool starts_snapshot(std::span<const Plaintext> pieces);

constexpr size_t slots_for(size_t change_bytes) {
  return (change_bytes + limits::entry_bytes - 1) / limits::entry_bytes;
}

}  // namespace sherd::sidecar
