#include "cli/doctor/disk_check.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "cli/console.hpp"

namespace sherd::cli::doctor {
namespace {

constexpr size_t block_bytes = 4 * KiB;
constexpr size_t blocks = 64;
/// A few segments of the usual size.
constexpr size_t least_free_bytes = 64 * MiB;
/// Slower than any healthy SSD, and than a spinning disk with nothing else to do.
constexpr Duration slow_sync = 10ms;

/// Zero or an errno value.
int write_block(const Descriptor& file, size_t index, uint8_t filling, int flags) {
  alignas(block_bytes) std::array<uint8_t, block_bytes> block{};
  block.fill(filling);
  const iovec whole{block.data(), block.size()};
  const ssize_t written = pwritev2(file.get(), &whole, 1, static_cast<off_t>(index * block_bytes), flags);
  if (written < 0) return errno;
  return written == block_bytes ? 0 : ENOSPC;
}

int time_writes(const std::filesystem::path& folder, SyncMeasurement& measurement) {
  const Descriptor file(open(folder.c_str(), O_TMPFILE | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
  if (!file) return errno;
  // The log writes over zeros, so that a sync has no metadata to wait for.
  for (size_t index = 0; index < blocks; ++index) {
    if (const int error = write_block(file, index, 0, 0); error != 0) return error;
  }
  if (fsync(file.get()) != 0) return errno;
  measurement.direct = fcntl(file.get(), F_SETFL, O_DIRECT) == 0;

  const SystemClock clock;
  const Instant deadline = clock.now() + 1s;
  for (size_t index = 0; index < blocks && (index == 0 || clock.now() < deadline); ++index) {
    const Instant start = clock.now();
    if (const int error = write_block(file, index, 0xa5, RWF_DSYNC); error != 0) return error;
    measurement.times.push_back(clock.now() - start);
  }
  return 0;
}

std::string milliseconds(Duration time) { return fmt::format("{:.2f} ms", static_cast<double>(time.count()) / 1e6); }

void explain(const std::string& folder, FolderKind kind, int error, const Check& check) {
  const std::string name = shell_word(folder);
  const std::string detail = fmt::format("cannot write in {}: {}", folder, describe_errno(error));
  const bool ill_chosen = error == EACCES || error == EPERM || error == EROFS || error == ENOENT || error == ENOTDIR;
  if (kind == FolderKind::other && ill_chosen) {
    return check.fail(detail, "sherd doctor --folder FOLDER  # choose one that this user can write in");
  }
  switch (error) {
    case EOPNOTSUPP:
      return check.skip(fmt::format("the file system of {} has no unnamed files, and no other kind is made", folder));
    case EACCES:
    case EPERM:
      return check.fail(detail, fmt::format("sudo chown -R {} {}  # if the node runs as that user", geteuid(), name));
    case EROFS:
      return check.fail(detail, fmt::format("sudo mount -o remount,rw \"$(findmnt -no TARGET -T {})\"", name));
    case ENOENT:
    case ENOTDIR:
      return check.fail(detail, "sudo mount --all  # if its disk is not mounted; otherwise correct the path");
    default:
      return check.fail(detail, "sudo dmesg --level=err,warn  # names a disk that must be replaced");
  }
}

}  // namespace

SyncMeasurement measure_syncs(const std::filesystem::path& folder) {
  struct statfs system{};
  if (statfs(folder.c_str(), &system) != 0) return {.error = errno};
  SyncMeasurement measurement{.free_bytes = system.f_bavail * static_cast<size_t>(system.f_bsize),
                              .in_memory = system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC};
  if (!measurement.in_memory && measurement.free_bytes >= least_free_bytes) {
    measurement.error = time_writes(folder, measurement);
  }
  return measurement;
}

void check_syncs(const std::filesystem::path& folder, FolderKind kind, SyncMeasurement measurement,
                 Findings& findings) {
  const Check check(findings, "sync");
  const std::string name = folder.string();
  // A running node holds the lock, and -t wants a folder that exists, where plain mv would rename.
  const std::string move =
      kind == FolderKind::data
          ? fmt::format(
                "flock --verbose -n {0} mv -t FOLDER_ON_AN_SSD {0}  # with the node stopped; then set node.data_folder",
                shell_word(name))
          : "sherd doctor --folder FOLDER_ON_AN_SSD  # choose another for the node's data";
  if (measurement.error != 0) return explain(name, kind, measurement.error, check);
  if (measurement.in_memory) {
    return check.warn(fmt::format("{} is in memory, so a reboot would lose the node's shares and promises", name),
                      move);
  }
  std::vector<Duration>& times = measurement.times;
  if (times.empty()) {
    return check.fail(
        fmt::format("the disk of {} has only {} MiB free", name, measurement.free_bytes / MiB),
        fmt::format("sudo du -xhd1 \"$(findmnt -no TARGET -T {})\"  # shows what to remove", shell_word(name)));
  }
  std::ranges::sort(times);
  const Duration median = times[times.size() / 2];
  const std::string detail = fmt::format("a durable write in {} takes {} (the median of {}; the slowest took {})", name,
                                         milliseconds(median), times.size(), milliseconds(times.back()));
  if (median > slow_sync) return check.warn(detail + ", and each vote waits for one", move);
  if (!measurement.direct) return check.warn(detail + ", through the page cache for lack of O_DIRECT", move);
  check.ok(detail);
}

bool is_in_use(const std::filesystem::path& folder) {
  // The lock is gone again at once, and a node that starts in that moment waits for it.
  const Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return descriptor && flock(descriptor.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace sherd::cli::doctor
