#include "client/sqlite/wal_commits.hpp"

namespace sherd::sqlite {

int WalCommits::write_through(uint64_t offset, ByteView bytes) {
  const int code =
      log_->pMethods->xWrite(log_, bytes.data(), static_cast<int>(bytes.size()), static_cast<sqlite3_int64>(offset));
  if (code != SQLITE_OK) shipped_.reset();
  return code;
}

int WalCommits::flush() {
  if (!held_ || std::exchange(held_->written, true)) return SQLITE_OK;
  return write_through(held_->offset, held_->header);
}

int WalCommits::write(uint64_t offset, ByteView bytes) {
  if (offset != 0) lowest_offset_ = std::min(lowest_offset_, offset);
  if (held_ && offset == held_->offset + Wal::frame_header_bytes) {
    const Wal wal(log_);
    if (const uint32_t frame = wal.frame_at(held_->offset); frame != 0 && bytes.size() == wal.page_size()) {
      // If this throws, the header is never written. It might match a page that an earlier frame left there.
      const CommitFrame commit = *std::exchange(held_, std::nullopt);
      const Wal::Frame parsed = Wal::parse_frame(commit.header);
      // Where sectors can be torn, SQLite pads a commit with copies of its last frame.
      if (shipped_ && frame == shipped_->state.frames + 1 && shipped_->has(parsed.page, bytes)) {
        shipped_->state.frames = frame;
      } else {
        ship(wal, frame, parsed.page, bytes);
        if (first_unsummed_ == 0 && parsed.salt == 0) first_unsummed_ = frame;
      }
      unsummed_offset_ = parsed.salt == 0 ? commit.offset : 0;
      const int code = write_through(commit.offset, commit.header);
      return code == SQLITE_OK ? write_through(offset, bytes) : code;
    }
  }
  const int code = flush();
  held_.reset();
  if (code != SQLITE_OK) return code;

  if (offset == 0 && bytes.size() == Wal::header_bytes) restart(bytes);
  // Padding is written in two pieces, either of which may have a header's size.
  if (bytes.size() == Wal::frame_header_bytes && Wal::parse_frame(bytes).commits && Wal(log_).frame_at(offset) != 0) {
    held_ = CommitFrame{.offset = offset};
    std::memcpy(held_->header.data(), bytes.data(), bytes.size());
    if (offset != unsummed_offset_) return SQLITE_OK;
    unsummed_offset_ = 0;
    return flush();
  }
  return write_through(offset, bytes);
}

void WalCommits::audit() {
  const Wal wal(log_);
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  Confirmed& confirmed = replica_.ledger->confirmed;
  confirmed.sure = confirmed.sure && confirmed.fragile_salt == 0 && confirmed.file == file_ &&
                   wal.salt() == confirmed.salt &&
                   (wal.salt() == 0 ? confirmed.stamp == stamp_of(replica_.settings.database)
                                    : wal.frame(confirmed.frames + 1).salt != wal.salt());
}

void WalCommits::restart(ByteView header) {
  shipped_.reset();
  audit();
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  replica_.ledger->confirmed.frames = 0;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  replica_.ledger->confirmed.salt = Wal::salt_in(header);
}

void WalCommits::retire(Replica& replica) {
  const Ledger::Guard guard(replica.ledger, Ledger::Lock::commit);
  Confirmed& confirmed = replica.ledger->confirmed;
  if (confirmed.salt == 0) return;
  confirmed.stamp = fresh_stamp_of(replica.settings.database);
  confirmed.salt = 0;
}

void WalCommits::ship(const Wal& wal, uint32_t last, PageNumber last_page, ByteView content) {
  shipped_.reset();
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  const Confirmed& confirmed = replica_.ledger->confirmed;
  const bool sure = confirmed.sure && confirmed.file == file_ && confirmed.salt == wal.salt() &&
                    lowest_offset_ >= wal.offset_of(confirmed.frames + 1);
  const uint32_t settled = sure ? confirmed.frames : 0;
  if (indexed_salt_ != wal.salt() || indexed_frames_ > settled) {
    index_.clear();
    indexed_salt_ = wal.salt();
    indexed_frames_ = 0;
  }
  for (; indexed_frames_ < settled; ++indexed_frames_)
    index_[wal.frame(indexed_frames_ + 1).page] = indexed_frames_ + 1;

  first_unsummed_ = 0;
  FrameIndex fresh;
  std::vector<PageNumber> written;
  std::vector<PageNumber> written_by_others;
  for (uint32_t number = settled + 1; number < last; ++number) {
    const Wal::Frame frame = wal.frame(number);
    fresh[frame.page] = number;
    if (first_unsummed_ == 0 && frame.salt == 0) first_unsummed_ = number;
    written.push_back(frame.page);
    if (frame.commits) {
      written_by_others.insert(written_by_others.end(), written.begin(), written.end());
      written.clear();
    }
  }
  written.push_back(last_page);

  const auto read_indexed = [&](const FrameIndex& frames, PageNumber number, MutableBytes out) {
    const auto found = frames.find(number);
    if (found != frames.end()) wal.read_page(found->second, out);
    return found != frames.end();
  };
  const Pages pages(database_, wal.page_size(), [&](PageNumber number, MutableBytes out) {
    if (number == last_page) std::memcpy(out.data(), content.data(), out.size());
    return number == last_page || read_indexed(fresh, number, out) || read_indexed(index_, number, out);
  });
  const auto former = [&](PageNumber number, MutableBytes out) {
    if (!read_indexed(index_, number, out)) read_file(database_, (number - 1) * out.size(), out);
    return true;
  };
  shipped_ = replica_.ship(
      {pages, file_, std::move(written), std::move(written_by_others), sure, former, confirmed.is_fragile()});
  if (confirmed.fragile_salt == wal.salt()) shipped_->state.fragile_salt = wal.salt();
  shipped_->state.salt = wal.salt();
  shipped_->state.frames = last;
}

void WalCommits::settle(uint32_t committed_frames) {
  std::optional<Shipped> shipped = std::exchange(shipped_, std::nullopt);
  lowest_offset_ = UINT64_MAX;
  if (!shipped || committed_frames < shipped->state.frames) return;
  if (first_unsummed_ != 0 && Wal(log_).frame(first_unsummed_).salt == 0)
    shipped->state.fragile_salt = shipped->state.salt;
  const Ledger::Guard guard(replica_.ledger, Ledger::Lock::commit);
  replica_.confirm(*shipped);
}

}  // namespace sherd::sqlite
