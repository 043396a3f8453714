// A data folder in memory, with the faults of a real disk. Every choice comes from the Randomness given, so a seed
// replays it. Blocks of zeros take no memory.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/randomness.hpp"
#include "controlplane/log/block_device.hpp"

namespace sherd::sim {

class SimDisk final : public BlockDevice {
 public:
  explicit SimDisk(Randomness& randomness) : randomness_(randomness) {}

  std::string location() const override { return "simulated-disk"; }
  std::vector<FileInfo> list() override;
  void remove(const std::string& file) override { files_.erase(file); }
  /// An operation takes effect only when it completes, and those that are pending complete in random order.
  void submit(DiskOperation operation) override;
  std::optional<DiskOperation> poll() override;
  /// Completes an operation even while stalled: whoever blocks outlasts the stall.
  std::optional<DiskOperation> wait() override;

  /// While stalled, poll() completes nothing.
  void stall(bool stalled) { stalled_ = stalled; }
  /// Makes this share of polls complete nothing, so that operations overtake each other across polls.
  void set_slowness(unsigned percent) { slowness_ = percent; }
  /// Loses, keeps or tears each pending change, and forgets all pending operations.
  void crash();
  /// While set, writes are torn and fail with EIO.
  void fail_writes(bool failing) { failing_writes_ = failing; }
  /// Whether one has failed so since the last call.
  bool take_write_failure() { return std::exchange(write_failed_, false); }
  /// Reads that cover this sector fail with EIO until it is written again.
  void make_unreadable(const std::string& file, uint64_t offset);
  /// Creating a file fails with ENOSPC if all of them together would exceed this.
  void set_capacity(uint64_t bytes) { capacity_ = bytes; }

  std::vector<uint8_t> contents(const std::string& file) const;
  /// Whether any file holds these bytes in a row. Stamps interrupt stored data every 492 bytes, so look for less.
  bool contains(ByteView needle) const;
  void overwrite(const std::string& file, uint64_t offset, ByteView bytes);
  void flip_bit(const std::string& file, uint64_t offset, unsigned bit = 0);
  void truncate(const std::string& file, uint64_t bytes);
  /// Takes what is durable on `other`, unreadable sectors included, in place of its own files.
  void copy_from(const SimDisk& other) { files_ = other.files_; }
  /// Removes every file.
  void wipe() { files_.clear(); }

  const std::vector<DiskOperation>& pending() const { return pending_; }
  uint64_t used_bytes() const;

 private:
  using Block = std::array<uint8_t, block_bytes>;
  struct File {
    uint64_t bytes = 0;
    /// By offset.
    std::map<uint64_t, Block> blocks;
    std::set<uint64_t> unreadable;

    void read(uint64_t offset, MutableBytes out) const;
    void write(uint64_t offset, ByteView data);
  };

  /// Returns the errno value, or zero.
  int carry_out(DiskOperation& operation);
  void tear(const DiskOperation& write);
  uint64_t below(uint64_t bound) { return randomness_.draw<uint64_t>() % bound; }

  Randomness& randomness_;
  std::map<std::string, File> files_;
  std::vector<DiskOperation> pending_;
  bool stalled_ = false;
  unsigned slowness_ = 0;
  bool failing_writes_ = false;
  bool write_failed_ = false;
  uint64_t capacity_ = UINT64_MAX;
};

}  // namespace sherd::sim
