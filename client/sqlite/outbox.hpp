// FILE-sherd-outbox: what asynchronous mode has yet to send, in order. Only the disk bounds it; when that is full,
// commits fail.
//
// Whoever holds Ledger::Lock::commit adds to it, and whoever holds Ledger::Lock::drain reads it. An item counts once
// the ledger's tail has passed it.
#pragma once

#include "client/sqlite/ledger.hpp"

namespace sherd::sqlite {

enum class ItemKind : uint8_t { record, snapshot_part, snapshot_end, new_generation };

class Outbox {
 public:
  struct Item {
    ItemKind kind = ItemKind::record;
    Buffer bytes;
    /// The next one's offset.
    uint64_t end = 0;
  };

  static constexpr std::string_view suffix = "-sherd-outbox";

  Outbox(const Settings& settings, Ledger& ledger);

  bool empty() const { return ledger_.link().outbox_head == ledger_->outbox_tail; }
  void push(ItemKind kind, ByteView bytes);
  Item read(uint64_t offset) const;
  /// Gives the disk back what has been sent.
  void release(uint64_t from, uint64_t to) const;
  /// Only while nobody drains it.
  void drop_all();

 private:
  Ledger& ledger_;
  /// Synchronous mode has none, unless an earlier session left one.
  std::optional<PlainFile> file_;
};

}  // namespace sherd::sqlite
