#include "client/sqlite/sender.hpp"

#include "base/limits.hpp"

namespace sherd::sqlite {
namespace {

constexpr size_t batch_bytes = 1 * MiB;
constexpr size_t batch_records = 1024;

}  // namespace

void Sender::prepare_for_commit() {
  if (!ledger_.link().claimed) {
    claim_late(true);
    if (!ledger_.link().founded()) outbox_.drop_all();
  }
  while (!outbox_.empty()) drain_some();
}

void Sender::claim_late(bool may_found) {
  const Verdict verdict = claim(generations_, ledger_, {.may_found = may_found});
  if (verdict == Verdict::behind || verdict == Verdict::conflict) {
    ledger_.halt(
        fmt::format("the program started without a quorum, and {} turns out not to be the cluster's {}. Start "
                    "it again with `sherd sqlite run`",
                    settings_.database.string(), settings_.name));
  }
}

void Sender::send(ItemKind kind, ByteView bytes) {
  if (kind == ItemKind::record) {
    do {
      learn_outcome();
    } while (!append({&bytes, 1}, std::nullopt));
    return;
  }
  learn_outcome();
  Link link = ledger_.link();
  deliver(kind, bytes, link);
  ledger_.save(link);
}

void Sender::drain_some() {
  ledger_.require_running();
  if (outbox_.empty()) return;
  if (const Link link = ledger_.link(); !link.claimed) claim_late(link.outbox_whole);
  learn_outcome();
  if (outbox_.empty()) return;

  Link link = ledger_.link();
  const uint64_t head = link.outbox_head;
  std::vector<Outbox::Item> items;
  items.push_back(outbox_.read(head));
  if (items.front().kind == ItemKind::record) {
    while (items.back().end != ledger_->outbox_tail && items.back().end - head < batch_bytes &&
           items.size() < batch_records) {
      Outbox::Item next = outbox_.read(items.back().end);
      if (next.kind != ItemKind::record) break;
      items.push_back(std::move(next));
    }
    std::vector<ByteView> records(items.size());
    for (size_t index = 0; index < items.size(); ++index) records[index] = items[index].bytes.view();
    ledger_->behind_since_unix_ms = read_header(records.front()).unix_ms;
    if (!append(records, items.back().end)) return;
  } else {
    deliver(items.front().kind, items.front().bytes.view(), link);
    link.outbox_head = items.front().end;
    ledger_.save(link);
  }
  outbox_.release(head, items.back().end);
}

void Sender::learn_outcome() {
  Link link = ledger_.link();
  if (link.furthest == link.position) return;
  const std::optional<Generation> found = generations_.inspect(link.generation);
  if (!found || found->stream.writer != link.token || !is_as_we_left_it(*found, link, ledger_->author))
    halt_as_fenced();
  if (found->stream.last == link.position) return;
  for (; link.position != found->stream.last; ++link.position) {
    if (!link.from_outbox) continue;
    const Outbox::Item landed = outbox_.read(link.outbox_head);
    link.outbox_head = landed.end;
    link.commits_sent += read_header(landed.bytes.view()).ends_commit() ? 1 : 0;
  }
  link.furthest = link.position;
  link.commit = found->tail->commit;
  link.head_position = found->head_position;
  ledger_.save(link);
}

bool Sender::append(std::span<const ByteView> records, std::optional<uint64_t> outbox_end) {
  const Link before = ledger_.link();
  Link link = before;
  link.furthest = std::max(link.furthest, link.position + records.size());
  link.from_outbox = outbox_end.has_value();
  ledger_.save(link);
  try {
    generations_.append(link.generation, link.token, link.position + 1, records);
  } catch (const StreamError& error) {
    if (error.status == SHERD_POSITION && before.furthest != before.position) return false;
    if (error.status != SHERD_UNCERTAIN) ledger_.save(before);
    if (error.status == SHERD_FENCED || error.status == SHERD_POSITION) halt_as_fenced();
    throw;
  }
  for (const ByteView record : records) {
    const RecordHeader header = read_header(record);
    link.commit = header.commit;
    link.furthest = ++link.position;
    if (header.ends_commit()) link.head_position = link.position;
    link.commits_sent += outbox_end && header.ends_commit() ? 1 : 0;
  }
  link.outbox_head = outbox_end.value_or(link.outbox_head);
  ledger_.save(link);
  return true;
}

void Sender::deliver(ItemKind kind, ByteView bytes, Link& link) {
  try {
    if (kind == ItemKind::new_generation) {
      if (link.founded()) found_generation(generations_, link);
    } else if (kind == ItemKind::snapshot_part) {
      const uint32_t index = read_header(bytes).index;
      if (index == 0) {
        link.snapshot_position = link.head_position;
      } else if (index != link.snapshot_parts) {
        link.snapshot_position = 0;
      }
      if (link.snapshot_position != 0) generations_.stage(link.generation, link.token, index, bytes);
      link.snapshot_parts = index + 1;
    } else if (const uint64_t position = std::exchange(link.snapshot_position, 0); position != 0) {
      // So that a claim can tell a power cut from an old image of the host.
      if (settings_.asynchronous) ledger_.sync();
      generations_.seal_snapshot(link.generation, link.token, position, link.snapshot_parts);
    }
  } catch (const StreamError& error) {
    if (error.status == SHERD_FENCED) halt_as_fenced();
    if (error.status != SHERD_POSITION) throw;
    // A part has landed twice. That costs only this snapshot.
    link.snapshot_position = 0;
  }
}

void Sender::halt_as_fenced() {
  ledger_.halt(
      fmt::format("another writer has taken over {}, or its stream is gone. Stop this program", settings_.name));
}

}  // namespace sherd::sqlite
