#include "client/sqlite/outbox.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd::sqlite {
namespace {

/// The size, then the kind.
using Front = std::array<uint8_t, sizeof(uint32_t) + 1>;

}  // namespace

Outbox::Outbox(const Settings& settings, Ledger& ledger) : ledger_(ledger) {
  if (settings.asynchronous || !empty())
    file_.emplace(settings.beside(suffix), O_RDWR | O_CREAT, permissions_like(settings.database));
}

void Outbox::push(ItemKind kind, ByteView bytes) {
  const uint64_t tail = ledger_->outbox_tail;
  if (empty()) {
    ledger_->behind_since_unix_ms = unix_ms_now();
    if (tail - ledger_->outbox_start > MiB) {
      ledger_->outbox_start = tail;
      file_->resize(0);
    }
  }
  Front front{};
  store(front.data(), static_cast<uint32_t>(bytes.size()));
  store(&front.back(), kind);
  const uint64_t offset = tail - ledger_->outbox_start;
  file_->write(offset, front);
  file_->write(offset + front.size(), bytes);
  ledger_->outbox_tail = tail + front.size() + bytes.size();
  if (kind == ItemKind::record && read_header(bytes).ends_commit()) ++ledger_->commits_queued;
}

Outbox::Item Outbox::read(uint64_t offset) const {
  const uint64_t at = offset - ledger_->outbox_start;
  Front front{};
  file_->read(at, front);
  const auto size = load<uint32_t>(front.data());
  if (size > limits::record_bytes || at + front.size() + size > file_->size())
    ledger_.halt("the outbox is damaged. Start the program again with `sherd sqlite run`");
  Item item{load<ItemKind>(&front.back()), Buffer(size), offset + front.size() + size};
  file_->read(at + front.size(), item.bytes.span());
  return item;
}

void Outbox::release(uint64_t from, uint64_t to) const {
  // An empty outbox may be starting its file afresh. Only once it is seen not to be empty does the start hold still.
  if (empty()) return;
  // Whole steps only, so that few calls are made.
  const uint64_t start = ledger_->outbox_start;
  if (from < start || (from - start) / MiB == (to - start) / MiB) return;
  fallocate(file_->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(to - start));
}

void Outbox::drop_all() {
  Link link = ledger_.link();
  link.outbox_head = ledger_->outbox_tail;
  link.commits_sent = ledger_->commits_queued;
  link.from_outbox = link.outbox_whole = false;
  ledger_.save(link);
  ledger_->outbox_start = link.outbox_head;
  if (file_) file_->resize(0);
}

}  // namespace sherd::sqlite
