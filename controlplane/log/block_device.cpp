#include "controlplane/log/block_device.hpp"

#include <algorithm>
#include <cerrno>
#include <new>

#include "base/error.hpp"

namespace sherd {

BlockBuffer BlockBuffer::zeros(size_t size) {
  BlockBuffer buffer(size);
  std::ranges::fill(buffer.span(), uint8_t{0});
  return buffer;
}

void BlockBuffer::reset(size_t size) {
  SHERD_ASSERT(size != 0 && size % block_bytes == 0);
  if (!data_ || size > capacity_) {
    capacity_ = std::max(size, data_ ? 2 * capacity_ : 0);
    data_.reset(static_cast<uint8_t*>(std::aligned_alloc(block_bytes, capacity_)));
    if (!data_) throw std::bad_alloc();
  }
  size_ = size;
}

DiskOperation DiskOperation::read(std::string file, uint64_t offset, BlockBuffer buffer, uint32_t tag) {
  SHERD_ASSERT(offset % block_bytes == 0);
  return {.kind = Kind::read, .file = std::move(file), .offset = offset, .buffer = std::move(buffer), .tag = tag};
}

DiskOperation DiskOperation::write(std::string file, uint64_t offset, BlockBuffer buffer, uint32_t tag) {
  SHERD_ASSERT(offset % block_bytes == 0);
  return {.kind = Kind::write, .file = std::move(file), .offset = offset, .buffer = std::move(buffer), .tag = tag};
}

DiskOperation DiskOperation::create(std::string file, uint64_t file_bytes, uint32_t tag) {
  SHERD_ASSERT(file_bytes != 0 && file_bytes % block_bytes == 0);
  return {.kind = Kind::create, .file = std::move(file), .file_bytes = file_bytes, .tag = tag};
}

DiskOperation DiskOperation::rename(std::string file, std::string new_name, uint32_t tag) {
  return {.kind = Kind::rename, .file = std::move(file), .new_name = std::move(new_name), .tag = tag};
}

DiskOperation DiskOperation::remove(std::string file, uint32_t tag) {
  return {.kind = Kind::remove, .file = std::move(file), .tag = tag};
}

bool DiskOperation::hit_damage() const {
  // The last three are how devices and file systems report their own failed checksums.
  return error == EIO || error == ENODATA || error == EILSEQ || error == EBADMSG || error == EUCLEAN;
}

bool DiskOperation::contradicts(ByteView expected) const {
  return error == 0 ? !std::ranges::equal(buffer.view(), expected) : hit_damage();
}

void BlockDevice::drain() {
  while (wait()) {
  }
}

DiskOperation BlockDevice::attempt(DiskOperation operation) {
  submit(std::move(operation));
  std::optional<DiskOperation> completed = wait();
  SHERD_ASSERT(completed.has_value());
  return std::move(*completed);
}

BlockBuffer BlockDevice::perform(DiskOperation operation) {
  DiskOperation completed = attempt(std::move(operation));
  require_success(completed);
  return std::move(completed.buffer);
}

void BlockDevice::require_success(const DiskOperation& operation) const {
  if (operation.error == 0) return;
  const std::string path = path_of(operation.file);
  const std::string cause = describe_errno(operation.error);
  if (operation.kind == DiskOperation::Kind::create) {
    const std::string text =
        fmt::format("cannot create {}: {}; check the disk, its free space and the folder's permissions", path, cause);
    if (operation.error == ENOSPC || operation.error == EDQUOT) throw DiskFull("{}", text);
    throw Error("{}", text);
  }
  if (!operation.transfers()) {
    throw Error("cannot {} {}: {}; check the disk and the folder's permissions, then start the node again",
                operation.kind == DiskOperation::Kind::rename ? "rename" : "remove", path, cause);
  }
  throw Error("cannot {} {} at offset {}: {}; check the disk and the file's permissions, then start the node again",
              operation.kind == DiskOperation::Kind::read ? "read" : "write", path, operation.offset, cause);
}

}  // namespace sherd
