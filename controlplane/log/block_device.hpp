// The block device interface: the named files of one data folder.
//
// What the log assumes of it:
//   - An operation that has completed is durable, and so is whatever a newly opened device reads.
//   - A crash leaves each 512-byte sector of an unfinished write either written or as it was.
//   - Pending operations finish in any order.
// One thread uses a device at a time.
#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd {

/// The unit in which a write can tear.
inline constexpr size_t sector_bytes = 512;
/// Every offset and size is a multiple of this. It is the physical sector of most disks and a page of the kernel's
/// cache, so neither has to rewrite a neighbour's data to store ours.
inline constexpr size_t block_bytes = 4 * KiB;

constexpr size_t round_up_to_block(size_t bytes) { return (bytes + block_bytes - 1) / block_bytes * block_bytes; }
constexpr size_t round_down_to_block(size_t bytes) { return bytes / block_bytes * block_bytes; }

/// Whole blocks of memory, aligned for direct I/O.
class BlockBuffer {
 public:
  BlockBuffer() = default;
  explicit BlockBuffer(size_t size) { reset(size); }
  static BlockBuffer zeros(size_t size);

  /// Changes the size and forgets the contents. It allocates only to grow.
  void reset(size_t size);

  uint8_t* data() { return data_.get(); }
  const uint8_t* data() const { return data_.get(); }
  size_t size() const { return data_ ? size_ : 0; }
  ByteView view() const { return {data(), size()}; }
  MutableBytes span() { return {data(), size()}; }

 private:
  struct Free {
    void operator()(uint8_t* data) const { std::free(data); }
  };
  std::unique_ptr<uint8_t, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// The device owns an operation, buffer and all, until it hands it back. So its user may go away at any time.
struct DiskOperation {
  enum class Kind : uint8_t {
    /// Fills the buffer, or fails with ENODATA if the file ends first.
    read,
    /// Stores the buffer inside an existing file.
    write,
    /// Makes a new file of zeros and reserves its space. A failure leaves no file; a crash may leave a short one.
    create,
    /// Gives a file another name. A crash leaves it with one or the other.
    rename,
    /// Deletes a file, if it exists.
    remove,
  };

  static DiskOperation read(std::string file, uint64_t offset, BlockBuffer buffer, uint32_t tag = 0);
  static DiskOperation write(std::string file, uint64_t offset, BlockBuffer buffer, uint32_t tag = 0);
  static DiskOperation create(std::string file, uint64_t file_bytes, uint32_t tag = 0);
  static DiskOperation rename(std::string file, std::string new_name, uint32_t tag = 0);
  static DiskOperation remove(std::string file, uint32_t tag = 0);

  bool transfers() const { return kind == Kind::read || kind == Kind::write; }
  /// Whether a read failed because the data is gone, and not for want of memory, descriptors or permission.
  bool hit_damage() const;
  /// Whether a read shows that the disk does not hold these bytes.
  bool contradicts(ByteView expected) const;

  Kind kind = Kind::read;
  std::string file;
  uint64_t offset = 0;
  BlockBuffer buffer;
  uint64_t file_bytes = 0;
  std::string new_name;
  /// The submitter's own.
  uint32_t tag = 0;
  /// Once complete: zero, or an errno value.
  int error = 0;
};

/// A file could not be created for want of space.
class DiskFull : public Error {
 public:
  using Error::Error;
};

struct FileInfo {
  std::string name;
  uint64_t bytes = 0;
};

class BlockDevice {
 public:
  static constexpr size_t most_pending = 16;

  virtual ~BlockDevice() = default;

  /// What messages call the folder.
  virtual std::string location() const = 0;
  /// In name order. Blocks, and throws Error.
  virtual std::vector<FileInfo> list() = 0;
  /// For start-up. Durably, if it exists. Blocks, and throws Error.
  virtual void remove(const std::string& file) = 0;

  /// The caller keeps no more than `most_pending` outstanding.
  virtual void submit(DiskOperation operation) = 0;
  /// A completed operation, if there is one. Never blocks.
  virtual std::optional<DiskOperation> poll() = 0;
  /// Blocks for the next one to complete. Nothing if none is pending.
  virtual std::optional<DiskOperation> wait() = 0;

  /// Waits for whatever an earlier user left pending, and discards it.
  void drain();
  /// For start-up, while nothing else is pending: submits and waits.
  DiskOperation attempt(DiskOperation operation);
  /// The same, but it throws Error on failure, and returns the buffer.
  BlockBuffer perform(DiskOperation operation);
  /// Throws an Error that says what failed, if the completed operation did.
  void require_success(const DiskOperation& operation) const;
  virtual std::string path_of(const std::string& file) const { return location() + "/" + file; }
};

}  // namespace sherd
