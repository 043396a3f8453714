#include "client/sqlite/replica.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/randomness.hpp"

namespace sherd::sqlite {
namespace {

/// Of pages. Their runs add at most a few bytes each.
constexpr size_t record_bytes = 1 * MiB;
/// Small, since a commit waits for it.
constexpr size_t part_bytes = 256 * KiB;
/// A snapshot starts once the records come to this much more than the database.
constexpr size_t slack_bytes = 8 * MiB;
/// Each byte of a commit pays for this many of the snapshot.
constexpr size_t snapshot_pace = 2;

uint64_t snapshot_threshold(const Pages& pages) { return slack_bytes + uint64_t{pages.count()} * pages.page_size(); }

/// A kill must not find the stores on either side of this in the other order.
void keep_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

}  // namespace

const Shipped::Page* Shipped::find(PageNumber number) const {
  const auto found = std::ranges::lower_bound(pages, number, {}, &Page::number);
  return found != pages.end() && found->number == number ? &*found : nullptr;
}

bool Shipped::has(PageNumber number, ByteView content) const {
  const Page* page = find(number);
  return page != nullptr && page->hash == hash_page(number, content);
}

Replica::Replica(Settings given)
    : settings(std::move(given)),
      ledger(settings.database),
      generations(settings),
      outbox(settings, ledger),
      sender(settings, generations, ledger, outbox) {}

void Replica::emit(ItemKind kind, ByteView bytes) {
  if (settings.asynchronous) {
    outbox.push(kind, bytes);
  } else {
    sender.send(kind, bytes);
  }
}

void Replica::halt_as_damaged() {
  ledger.halt(
      fmt::format("{} has lost commits, or was torn when a writer died. `sherd sqlite run` restores it at its "
                  "next start",
                  settings.database.string()));
}

Shipped Replica::ship(const Commit& commit) {
  Confirmed& confirmed = ledger->confirmed;
  const Pages& pages = commit.pages;
  confirmed.sure = false;
  ledger.require_running();
  if (!settings.asynchronous) sender.prepare_for_commit();

  if (follow_replacement(commit) || pages.page_size() != confirmed.page_size) ledger->snapshot = {};
  // These hashes say nothing about pages of another size.
  const PageNumber known = pages.page_size() == confirmed.page_size ? confirmed.page_count : 0;
  const bool complete = commit.complete && known != 0;
  Shipped shipped{.state = {.file = commit.file,
                            .page_size = pages.page_size(),
                            .page_count = pages.count(),
                            .change_counter = pages.change_counter(),
                            .checksum = complete ? confirmed.checksum : 0,
                            .sure = true}};
  const std::span<uint64_t> hashes = ledger.hashes(std::max(confirmed.page_count, pages.count()));
  for (size_t number = 1; !complete && number <= known; ++number)
    shipped.state.checksum += hashes[number] & ~Ledger::mark;
  for (const PageNumber number : find_candidates(commit, complete)) shipped.pages.push_back({number});
  if (shipped.pages.empty() && pages.count() == known) return shipped;

  confirmed.sent_checksum = 0;
  for (size_t cut = size_t{std::min(known, pages.count())} + 1; cut <= confirmed.page_count; ++cut) {
    if (cut <= known) shipped.state.checksum -= hashes[cut] & ~Ledger::mark;
    hashes[cut] |= Ledger::mark;
  }
  const uint64_t sent_bytes = send_records(commit, shipped);
  confirmed.sent_checksum = shipped.state.checksum;
  advance_snapshot(pages, shipped, snapshot_pace * sent_bytes);
  return shipped;
}

bool Replica::follow_replacement(const Commit& commit) {
  Confirmed& confirmed = ledger->confirmed;
  const bool other_file = commit.file != confirmed.file;
  if (other_file && stamp_of(settings.database).identity != commit.file)
    throw Error("{} has been moved or replaced since this connection opened it", settings.database.string());

  // Only an older copy, or another database, has a lower counter.
  const bool replaced = other_file || commit.pages.change_counter() < confirmed.change_counter;
  const bool resized_unseen = commit.written.empty() && commit.pages.page_size() != confirmed.page_size;
  if (commit.fragile && !other_file && confirmed.page_count != 0 && (replaced || resized_unseen)) halt_as_damaged();
  if (replaced && confirmed.page_count != 0) {
    emit(ItemKind::new_generation, {});
    ledger->record_bytes = 0;
    warn(fmt::format("{} has been replaced, and becomes a new generation of {}. The old one is kept",
                     settings.database.string(), settings.name));
  } else if (!replaced && (settings.asynchronous || ledger.link().founded())) {
    return false;
  }
  confirmed.page_count = 0;
  keep_order();
  confirmed = {.file = commit.file};
  return true;
}

std::vector<PageNumber> Replica::find_candidates(const Commit& commit, bool complete) {
  const Confirmed& confirmed = ledger->confirmed;
  const Pages& pages = commit.pages;
  const PageNumber known = pages.page_size() == confirmed.page_size ? std::min(confirmed.page_count, pages.count()) : 0;
  const std::span<const uint64_t> hashes = ledger.hashes(known);

  std::vector<PageNumber> candidates = commit.written;
  std::erase_if(candidates, [&](PageNumber number) { return number == 0 || number > known; });
  std::ranges::sort(candidates);
  const auto own = static_cast<ptrdiff_t>(candidates.size());
  bool bypassed = false;
  const auto compare = [&](PageNumber number) {
    if (number == 0 || number > known || std::binary_search(candidates.begin(), candidates.begin() + own, number))
      return;
    const bool marked = (hashes[number] & Ledger::mark) != 0;
    if (!marked && pages.hash(number) == hashes[number]) return;
    bypassed = bypassed || (!marked && !pages.is_free(number));
    candidates.push_back(number);
  };
  if (complete) {
    std::ranges::for_each(commit.written_by_others, compare);
  } else {
    for (PageNumber number = 0; number < known; ++number) compare(number + 1);
  }
  if (bypassed && commit.fragile) halt_as_damaged();
  if (bypassed) {
    ++ledger->bypasses;
    warn(
        fmt::format("something wrote to {} without Sherd. Its changes are being replicated, but its commits did not "
                    "wait for that",
                    settings.database.string()));
  }
  std::ranges::sort(candidates);
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
  for (PageNumber number = known; number < pages.count(); ++number) candidates.push_back(number + 1);
  return candidates;
}

uint64_t Replica::send_records(const Commit& commit, Shipped& shipped) {
  const Pages& pages = commit.pages;
  const Confirmed& confirmed = ledger->confirmed;
  const PageNumber known = pages.page_size() == confirmed.page_size ? confirmed.page_count : 0;
  const std::span<uint64_t> hashes = ledger.hashes(known);
  const size_t pages_a_record = record_bytes / pages.page_size();
  const size_t records = std::max<size_t>(1, (shipped.pages.size() + pages_a_record - 1) / pages_a_record);
  RecordHeader header{.author = ledger->author,
                      .commit = SystemRandomness().draw<uint64_t>(),
                      .count = static_cast<uint32_t>(records),
                      .page_size = pages.page_size(),
                      .page_count = pages.count(),
                      .unix_ms = unix_ms_now()};
  Buffer page(pages.page_size());
  Buffer former(pages.page_size());
  RecordBuilder record;
  bool changed = records > 1 || pages.count() != known;
  uint64_t sent_bytes = 0;

  for (std::span<Shipped::Page> left = shipped.pages; header.index < header.count; ++header.index) {
    const std::span<Shipped::Page> batch = left.first(std::min(pages_a_record, left.size()));
    left = left.subspan(batch.size());
    record.clear();
    for (auto& [number, hash] : batch) {
      pages.read(number, page.span());
      hash = hash_page(number, page.view());
      shipped.state.checksum += hash - (number <= known ? hashes[number] & ~Ledger::mark : 0);
      // A marked hash matches nothing, so a page that the cluster may hold otherwise goes whole.
      const bool patch = number <= known && commit.former && commit.former(number, former.span()) &&
                         hash_page(number, former.view()) == hashes[number];
      if (patch && text_of(page.view()) == text_of(former.view())) continue;
      if (number <= known) hashes[number] |= Ledger::mark;
      record.add(number, page.view(), patch ? former.view() : ByteView{});
      changed = true;
    }
    if (!changed) break;
    if (header.ends_commit()) header.checksum = shipped.state.checksum;
    const ByteView bytes = record.finish(header);
    emit(ItemKind::record, bytes);
    const uint64_t weight = std::max<uint64_t>(bytes.size(), least_record_weight);
    sent_bytes += weight;
    ledger->record_bytes += weight;
  }
  return sent_bytes;
}

void Replica::confirm(const Shipped& shipped) {
  const std::span<uint64_t> hashes = ledger.hashes(shipped.state.page_count);
  Confirmed& confirmed = ledger->confirmed;
  // Half of the hashes must not pass for those of pages of the old size.
  if (shipped.state.page_size != confirmed.page_size) confirmed.page_count = 0;
  keep_order();
  for (const auto& [number, hash] : shipped.pages) hashes[number] = hash;
  Confirmed state = shipped.state;
  state.sure = false;
  state.sent_checksum = confirmed.sent_checksum;
  keep_order();
  confirmed = state;
  keep_order();
  confirmed.sent_checksum = 0;
  confirmed.sure = shipped.state.sure;
}

void Replica::finish_overdue_snapshot(const Pages& pages, Shipped& shipped) {
  if (ledger->record_bytes > 2 * snapshot_threshold(pages)) advance_snapshot(pages, shipped, UINT64_MAX / 2);
}

// Each commit sends a little of the snapshot, since only then is the database certain to be as the cluster has it. That
// needs no lock or thread of its own, and keeps pace with the records however fast they come.
void Replica::advance_snapshot(const Pages& pages, Shipped& shipped, uint64_t earned_bytes) {
  SnapshotProgress& snapshot = ledger->snapshot;
  if (snapshot.next_page == 0) {
    if (ledger->record_bytes <= snapshot_threshold(pages)) return;
    snapshot = {.next_page = 1, .credit_bytes = part_bytes, .record_bytes_at_start = ledger->record_bytes};
  }
  snapshot.credit_bytes += earned_bytes;
  try {
    while (snapshot.next_page != 0 && snapshot.credit_bytes >= part_bytes) send_snapshot_part(pages, shipped);
  } catch (const Error& error) {
    // The commit is in the cluster, and must not fail for this.
    snapshot = {};
    warn(fmt::format("a snapshot of {} is put off: {}", settings.name, error.what()));
  }
}

void Replica::send_snapshot_part(const Pages& pages, Shipped& shipped) {
  // A kill from here on abandons the snapshot, where it might otherwise leave a gap in it.
  SnapshotProgress progress = ledger->snapshot;
  ledger->snapshot.next_page = 0;
  keep_order();

  const std::span<const uint64_t> hashes = ledger.hashes(pages.count());
  const size_t bytes = std::min<uint64_t>(progress.credit_bytes, record_bytes) / part_bytes * part_bytes;
  const uint64_t end = std::min(progress.next_page + bytes / pages.page_size(), uint64_t{pages.count()} + 1);
  Buffer page(pages.page_size());
  RecordBuilder part;
  for (; progress.next_page < end; ++progress.next_page) {
    const PageNumber number = progress.next_page;
    const Shipped::Page* fresh = shipped.find(number);
    const uint64_t expected = fresh != nullptr ? fresh->hash : hashes[number];
    pages.read(number, page.span());
    if (hash_page(number, page.view()) != expected) {
      shipped.state.sure = false;
      throw Error("page {} has changed without Sherd", number);
    }
    part.add(number, page.view());
  }
  emit(ItemKind::snapshot_part, part.finish({.author = ledger->author,
                                             .index = static_cast<uint32_t>(progress.next_part++),
                                             .count = UINT32_MAX,
                                             .page_size = pages.page_size(),
                                             .page_count = pages.count()}));
  if (progress.next_page > pages.count()) {
    emit(ItemKind::snapshot_end, {});
    ledger->record_bytes -= std::min<uint64_t>(ledger->record_bytes, progress.record_bytes_at_start);
    return;
  }
  ledger->snapshot.next_part = progress.next_part;
  ledger->snapshot.credit_bytes = progress.credit_bytes - bytes;
  keep_order();
  ledger->snapshot.next_page = progress.next_page;
}

void Replica::drain_some() {
  const Ledger::Guard guard(ledger, Ledger::Lock::drain);
  sender.drain_some();
}

Lag lag_of(const Ledger& ledger) {
  const Link link = ledger.link();
  const uint64_t bytes = ledger->outbox_tail - link.outbox_head;
  if (bytes == 0) return {};
  const auto since = [](uint64_t then, uint64_t now) { return now - std::min(then, now); };
  return {since(link.commits_sent, ledger->commits_queued), bytes, since(ledger->behind_since_unix_ms, unix_ms_now())};
}

}  // namespace sherd::sqlite
