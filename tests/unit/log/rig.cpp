#include "tests/unit/log/rig.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace sherd::test {

FolderIdentity sample_identity(uint8_t folder) {
  FolderIdentity identity{.node = NodeId(2)};
  identity.cluster.id = {7, 7, 7};
  identity.cluster.members = {{.id = NodeId(1), .name = "t1", .trusted = true, .x = 1, .folder = {9, 9}},
                              {.id = NodeId(2), .name = "u1", .x = 2, .provider = "north", .folder = {folder}}};
  return identity;
}

Ballot ballot(uint32_t round) { return {round, NodeId(1), 0xfeed}; }

StoredEntry entry(uint64_t slot, uint32_t round, size_t share_bytes) {
  Buffer share(share_bytes);
  sim::SeededRandomness(slot * 1'000'003 + round).fill(share.span());
  return {.accepted = ballot(round),
          .header = {.id = {Slot(slot), ballot(round)},
                     .prev = {Slot(slot - 1), ballot(round)},
                     .kind = share_bytes == 0 ? EntryKind::no_op : EntryKind::change,
                     .secret_bytes = static_cast<uint32_t>(share_bytes)},
          .share = {Bytes(std::move(share))}};
}

CommitRecord commit(uint64_t slot, uint32_t round) { return {Slot(slot), {Slot(slot), ballot(round)}}; }

FloorRecord floor_at(uint64_t slot, bool drop_earlier) { return {commit(slot).committed, drop_earlier}; }

bool same(const StoredEntry& one, const StoredEntry& other) {
  return one.accepted == other.accepted && one.header == other.header && one.share.bytes == other.share.bytes;
}

std::vector<uint64_t> slots_of(const std::vector<StoredEntry>& entries) {
  std::vector<uint64_t> slots;
  slots.reserve(entries.size());
  for (const StoredEntry& each : entries) slots.push_back(each.header.slot().value);
  return slots;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

CapturedLog::CapturedLog() : file_(memfd_create("log", MFD_CLOEXEC)), saved_(dup(STDERR_FILENO)) {
  SHERD_ASSERT(file_ && saved_ && dup2(file_.get(), STDERR_FILENO) >= 0);
}

CapturedLog::~CapturedLog() { dup2(saved_.get(), STDERR_FILENO); }

size_t CapturedLog::count(std::string_view text) const {
  std::string all(static_cast<size_t>(lseek(file_.get(), 0, SEEK_END)), '\0');
  SHERD_ASSERT(pread(file_.get(), all.data(), all.size(), 0) == static_cast<ssize_t>(all.size()));
  size_t found = 0;
  for (size_t at = all.find(text); at != std::string::npos; at = all.find(text, at + 1)) ++found;
  return found;
}

Rig::Rig(uint64_t seed, size_t segment_bytes)
    : randomness(seed), settings{.segment_bytes = segment_bytes, .scrub_bytes_per_second = 0} {
  format_folder(disk, sample_identity());
  restart();
  settle();
}

void Rig::stop() {
  store.reset();
  disk.crash();
}

void Rig::restart() {
  stop();
  rings = std::make_unique<LogRings>();
  durable = 0;
  reported = {};
  damage.clear();
  store = std::make_unique<LogStore>(disk, *rings, randomness, settings);
}

void Rig::push(LogRecord record, LogId log) { rings->writes.push(LogWrite{log, std::move(record)}); }

bool Rig::step() {
  const bool worked = store->poll(now);
  while (const std::optional<LogDurable> report = rings->durable.pop()) {
    SHERD_ASSERT(*report != reported && report->writes >= durable && report->progress >= reported.progress);
    reported = *report;
    durable = report->writes;
  }
  while (const std::optional<LogDamage> found = rings->damage.pop()) {
    for (const Slot slot : found->slots) damage.push_back(slot.value);
  }
  return worked;
}

void Rig::settle() {
  while (step()) {
  }
}

void Rig::write(LogRecord record, LogId log) {
  push(std::move(record), log);
  settle();
}

Page Rig::read(uint64_t first, uint64_t last, LogId log) {
  const uint64_t ticket = randomness.draw<uint64_t>();
  rings->reads.push(LogRead{ticket, log, Slot(first), Slot(last)});
  for (int polls = 0;; ++polls) {
    SHERD_ASSERT(polls < 100'000);
    step();
    if (std::optional<LogReadResult> result = rings->pages.pop()) {
      SHERD_ASSERT(result->ticket == ticket && result->page.first == Slot(first) && result->page.last >= Slot(first));
      return std::move(result->page);
    }
  }
}

std::vector<StoredEntry> Rig::read_all(LogId log) {
  std::vector<StoredEntry> entries;
  for (uint64_t first = 1;;) {
    const Page page = read(first, UINT64_MAX, log);
    SHERD_ASSERT(page.unknown.empty());
    entries.insert(entries.end(), page.entries.begin(), page.entries.end());
    if (page.last >= page.highest) return entries;
    first = page.last.value + 1;
  }
}

}  // namespace sherd::test
