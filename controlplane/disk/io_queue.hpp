// A way to have the kernel carry out disk operations without blocking the caller.
#pragma once

#include <cerrno>
#include <memory>
#include <optional>

#include "base/descriptor.hpp"
#include "controlplane/log/block_device.hpp"

namespace sherd {

struct IoRequest {
  DiskOperation operation;
  /// The file to read or write, or the folder to change.
  std::shared_ptr<const Descriptor> target;
};

/// The error for a transfer that stopped early without giving one.
inline int cut_short_error(const DiskOperation& operation) {
  return operation.kind == DiskOperation::Kind::read ? ENODATA : EIO;
}

/// Destroying one waits for the operations that it has begun.
class IoQueue {
 public:
  virtual ~IoQueue() = default;

  virtual void submit(IoRequest request) = 0;
  /// Makes no system call unless a transfer has to be continued.
  virtual std::optional<DiskOperation> poll() = 0;

  /// Gets an edge whenever an operation completes.
  virtual int descriptor() const = 0;
  /// Call before a last poll() and a wait on the descriptor's level.
  virtual void rearm() {}
};

}  // namespace sherd
