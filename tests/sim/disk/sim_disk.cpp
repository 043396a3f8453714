#include "tests/sim/disk/sim_disk.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace sherd::sim {

using Kind = DiskOperation::Kind;

void SimDisk::File::read(uint64_t offset, MutableBytes out) const {
  std::ranges::fill(out, uint8_t{0});
  const uint64_t end = offset + out.size();
  for (auto block = blocks.lower_bound(round_down_to_block(offset)); block != blocks.end(); ++block) {
    if (block->first >= end) break;
    const uint64_t from = std::max(offset, block->first);
    const uint64_t to = std::min(end, block->first + block_bytes);
    std::memcpy(out.data() + (from - offset), block->second.data() + (from - block->first), to - from);
  }
}

void SimDisk::File::write(uint64_t offset, ByteView data) {
  static constexpr Block zeros{};
  SHERD_ASSERT(offset + data.size() <= bytes);
  unreadable.erase(unreadable.lower_bound(offset), unreadable.lower_bound(offset + data.size()));
  while (!data.empty()) {
    const size_t within = offset % block_bytes;
    const size_t count = std::min(data.size(), block_bytes - within);
    if (count == block_bytes && std::memcmp(data.data(), zeros.data(), count) == 0) {
      blocks.erase(offset);
    } else {
      std::memcpy(blocks[offset - within].data() + within, data.data(), count);
    }
    offset += count;
    data = data.subspan(count);
  }
}

std::vector<FileInfo> SimDisk::list() {
  std::vector<FileInfo> files;
  files.reserve(files_.size());
  for (const auto& [name, file] : files_) files.push_back({name, file.bytes});
  return files;
}

void SimDisk::submit(DiskOperation operation) {
  SHERD_ASSERT(pending_.size() < most_pending);
  SHERD_ASSERT(operation.offset % block_bytes == 0);
  pending_.push_back(std::move(operation));
}

std::optional<DiskOperation> SimDisk::poll() {
  if (pending_.empty() || stalled_ || (slowness_ != 0 && below(100) < slowness_)) return std::nullopt;
  return wait();
}

std::optional<DiskOperation> SimDisk::wait() {
  if (pending_.empty()) return std::nullopt;
  std::swap(pending_[below(pending_.size())], pending_.back());
  DiskOperation operation = std::move(pending_.back());
  pending_.pop_back();
  operation.error = carry_out(operation);
  return operation;
}

int SimDisk::carry_out(DiskOperation& operation) {
  const auto found = files_.find(operation.file);
  if (operation.kind == Kind::create) {
    if (found != files_.end()) return EEXIST;
    if (used_bytes() + operation.file_bytes > capacity_) return ENOSPC;
    files_[operation.file].bytes = operation.file_bytes;
    return 0;
  }
  if (operation.kind == Kind::remove) {
    files_.erase(operation.file);
    return 0;
  }
  if (found == files_.end()) return ENOENT;
  if (operation.kind == Kind::rename) {
    files_[operation.new_name] = std::move(found->second);
    files_.erase(found);
    return 0;
  }
  File& file = found->second;
  const uint64_t end = operation.offset + operation.buffer.size();
  if (end > file.bytes) return ENODATA;
  if (operation.kind == Kind::read) {
    if (file.unreadable.lower_bound(operation.offset) != file.unreadable.lower_bound(end)) return EIO;
    file.read(operation.offset, operation.buffer.span());
  } else if (failing_writes_) {
    write_failed_ = true;
    tear(operation);
    return EIO;
  } else {
    file.write(operation.offset, operation.buffer.view());
  }
  return 0;
}

void SimDisk::tear(const DiskOperation& write) {
  const auto file = files_.find(write.file);
  if (file == files_.end() || write.offset + write.buffer.size() > file->second.bytes) return;
  enum Pattern : uint8_t { scattered, only_front, only_back, all_but_one, pattern_count };
  const uint64_t pattern = below(pattern_count);
  const size_t sectors = write.buffer.size() / sector_bytes;
  const uint64_t pivot = below(sectors);
  for (size_t sector = 0; sector < sectors; ++sector) {
    const bool lands = pattern == scattered    ? below(2) == 0
                       : pattern == only_front ? sector < pivot
                       : pattern == only_back  ? sector > pivot
                                               : sector != pivot;
    const size_t at = sector * sector_bytes;
    if (lands) file->second.write(write.offset + at, write.buffer.view().subspan(at, sector_bytes));
  }
}

void SimDisk::crash() {
  enum Fate : uint8_t { lost, kept, torn, fate_count };
  for (DiskOperation& operation : pending_) {
    const uint64_t fate = below(fate_count);
    if (operation.kind == Kind::read || fate == lost) continue;
    if (fate == torn && operation.kind == Kind::write) {
      tear(operation);
      continue;
    }
    if (fate == torn && operation.kind == Kind::create)
      operation.file_bytes = below(2) * round_down_to_block(below(operation.file_bytes));
    carry_out(operation);
  }
  pending_.clear();
}

void SimDisk::make_unreadable(const std::string& file, uint64_t offset) { files_.at(file).unreadable.insert(offset); }

std::vector<uint8_t> SimDisk::contents(const std::string& file) const {
  const File& found = files_.at(file);
  std::vector<uint8_t> bytes(found.bytes);
  found.read(0, bytes);
  return bytes;
}

bool SimDisk::contains(ByteView needle) const {
  return std::ranges::any_of(files_, [&](const auto& file) {
    const std::vector<uint8_t> bytes = contents(file.first);
    return !bytes.empty() && memmem(bytes.data(), bytes.size(), needle.data(), needle.size()) != nullptr;
  });
}

void SimDisk::overwrite(const std::string& file, uint64_t offset, ByteView bytes) {
  files_.at(file).write(offset, bytes);
}

void SimDisk::flip_bit(const std::string& file, uint64_t offset, unsigned bit) {
  File& found = files_.at(file);
  SHERD_ASSERT(offset < found.bytes && bit < 8);
  found.blocks[round_down_to_block(offset)][offset % block_bytes] ^= static_cast<uint8_t>(1U << bit);
}

void SimDisk::truncate(const std::string& file, uint64_t bytes) {
  File& found = files_.at(file);
  SHERD_ASSERT(bytes <= found.bytes);
  found.bytes = bytes;
  found.blocks.erase(found.blocks.lower_bound(bytes), found.blocks.end());
}

uint64_t SimDisk::used_bytes() const {
  uint64_t total = 0;
  for (const auto& [name, file] : files_) total += file.bytes;
  return total;
}

}  // namespace sherd::sim
