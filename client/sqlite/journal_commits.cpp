#include "client/sqlite/journal_commits.hpp"

#include "base/limits.hpp"

namespace sherd::sqlite {
namespace {

/// Of pages as they were, to send only what changes in them. Further ones go whole.
constexpr size_t kept_bytes = 16 * MiB;

}  // namespace

void JournalCommits::begin() {
  const Pages pages(database_);
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  Confirmed& confirmed = replica_.ledger->confirmed;
  const bool was_sure = std::exchange(confirmed.sure, false);
  const bool sure = was_sure && confirmed.file == file_ && confirmed.salt == 0 &&
                    confirmed.change_counter == pages.change_counter() &&
                    confirmed.stamp == stamp_of(replica_.settings.database);
  open_ = Transaction{.page_size = pages.page_size(),
                      .page_count = pages.count(),
                      .sure = sure,
                      .was_writing = confirmed.writing,
                      .was_fragile = confirmed.is_fragile()};
  confirmed.writing = true;
}

void JournalCommits::abandon(bool sure) {
  const bool was_writing = std::exchange(open_, std::nullopt)->was_writing;
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  Confirmed& confirmed = replica_.ledger->confirmed;
  confirmed.writing = was_writing;
  if (sure) confirmed.stamp = stamp_of(replica_.settings.database);
  confirmed.sure = sure;
}

void JournalCommits::before_exclusive_lock() {
  const Ledger& ledger = replica_.ledger;
  if (replica_.settings.asynchronous || ledger->halted || (ledger.link().claimed && !ledger->in_outage)) return;
  // SQLite asks again and again while readers finish.
  if (SystemClock().now() < outage_known_until_) return;
  try {
    replica_.generations.numbers();
  } catch (const StreamError& error) {
    outage_ = error.what();
    outage_known_until_ = SystemClock().now() + 1s;
  }
}

void JournalCommits::before_write(uint64_t offset, uint64_t size) {
  if (recovering_) return;
  if (!open_) begin();
  // SQLite is taking back a commit that it could not complete.
  open_->shipped.reset();
  const uint64_t page_size = open_->page_size;
  const uint64_t end = std::min(offset + size, open_->page_count * page_size);
  for (uint64_t at = offset; at < end; at += page_size - at % page_size) {
    const auto number = static_cast<PageNumber>(at / page_size + 1);
    if (open_->originals.contains(number)) continue;
    Original original{.content = Buffer(page_size)};
    read_file(database_, (number - 1) * page_size, original.content.span());
    original.hash = hash_page(number, original.content.view());
    if (open_->originals.size() * page_size >= kept_bytes) original.content = {};
    open_->originals.emplace(number, std::move(original));
  }
}

void JournalCommits::before_truncate(uint64_t size) {
  // A commit that shrinks the database cuts the file last.
  if (!open_ || !open_->shipped) before_write(size, INT64_MAX);
}

bool JournalCommits::end_if_void(const Pages& pages) {
  if (pages.page_size() != open_->page_size || pages.count() != open_->page_count) return false;
  // Nearly every commit changes the first page, and that spares it the free list.
  const auto first = open_->originals.find(1);
  if (first != open_->originals.end() && first->second.hash != pages.hash(1)) return false;
  bool sure = open_->sure;
  for (const auto& [number, original] : open_->originals) {
    if (pages.hash(number) == original.hash) continue;
    if (!pages.is_free(number)) return false;
    sure = false;
  }
  abandon(sure);
  return true;
}

void JournalCommits::before_sync() {
  if (std::exchange(recovering_, false) && open_) abandon(false);
  if (!open_ || open_->shipped) return;
  const Pages pages(database_);
  if (end_if_void(pages)) return;
  if (SystemClock().now() < std::exchange(outage_known_until_, {})) throw Error("{}", outage_);

  Commit commit{
      .pages = pages, .file = file_, .complete = std::exchange(open_->sure, false), .fragile = open_->was_fragile};
  for (const auto& [number, original] : open_->originals) commit.written.push_back(number);
  commit.former = [this](PageNumber number, MutableBytes out) {
    const auto found = open_->originals.find(number);
    if (found == open_->originals.end() || found->second.content.size() != out.size()) return false;
    std::memcpy(out.data(), found->second.content.data(), out.size());
    return true;
  };
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  try {
    open_->shipped = replica_.ship(commit);
    replica_.ledger->in_outage = false;
  } catch (const StreamError& error) {
    replica_.ledger->in_outage = error.is_outage();
    throw;
  }
}

void JournalCommits::after_commit() {
  if (open_ && !open_->shipped) abandon(false);
  std::optional<Transaction> ended = std::exchange(open_, std::nullopt);
  if (!ended) return;
  // The header says so if the next commit will be in a write-ahead log, where nothing but the time shows a bypass.
  std::array<uint8_t, 1> write_version{};
  read_file(database_, 18, write_version);
  const auto& path = replica_.settings.database;
  ended->shipped->state.stamp = write_version[0] == 2 ? fresh_stamp_of(path) : stamp_of(path);
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  replica_.confirm(*ended->shipped);
}

void JournalCommits::forget() {
  recovering_ = false;
  if (open_) abandon(false);
}

}  // namespace sherd::sqlite
