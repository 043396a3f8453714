// Finds one connection's commits in WAL mode, from its writes to the log.
//
// A commit is complete on disk when the page of its commit frame is written, and no sync need follow. So that frame is
// held back until the cluster has the commit, and an error then makes SQLite roll back. The transaction's other frames
// are read back from the log at that moment, when they are final however often they were spilled, rewritten or undone.
#pragma once

#include "client/sqlite/replica.hpp"

namespace sherd::sqlite {

class WalCommits {
 public:
  WalCommits(Replica& replica, sqlite3_file* database, sqlite3_file* log, FileIdentity file)
      : replica_(replica), database_(database), log_(log), file_(file) {}

  /// Does the write, and returns SQLite's code. Throws an Error if the commit must fail.
  int write(uint64_t offset, ByteView bytes);
  /// Before anything but a write is done to the log.
  int flush();
  /// Before the log's frames are given up: notices commits among them that went round the shim.
  void audit();

  bool awaits_outcome() const { return shipped_.has_value(); }
  /// With the number of frames that SQLite now counts as committed.
  void settle(uint32_t committed_frames);

  /// After an audited log has been emptied or deleted.
  static void retire(Replica& replica);

 private:
  struct CommitFrame {
    std::array<uint8_t, Wal::frame_header_bytes> header{};
    uint64_t offset = 0;
    bool written = false;
  };

  int write_through(uint64_t offset, ByteView bytes);
  void restart(ByteView header);
  void ship(const Wal& wal, uint32_t last, PageNumber last_page, ByteView content);

  Replica& replica_;
  sqlite3_file* database_;
  sqlite3_file* log_;
  FileIdentity file_;
  std::optional<CommitFrame> held_;
  /// Of a commit frame whose header SQLite will write once more, with its checksum and with no page after it.
  uint64_t unsummed_offset_ = 0;
  std::optional<Shipped> shipped_;
  /// The lowest that a frame has been written to since the last commit.
  uint64_t lowest_offset_ = UINT64_MAX;
  /// The first of the shipped commit's frames that had no checksum then, or 0.
  uint32_t first_unsummed_ = 0;

  /// Of confirmed frames only, which never change under one salt.
  FrameIndex index_;
  uint64_t indexed_salt_ = 0;
  uint32_t indexed_frames_ = 0;
};

}  // namespace sherd::sqlite
