#include "client/sqlite/plain_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"

namespace sherd::sqlite {
namespace {

int64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

PlainFile::PlainFile(std::filesystem::path path, int flags, mode_t mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
  // A program that has closed its stderr must not print into this file.
  if (descriptor_ && descriptor() <= STDERR_FILENO)
    descriptor_ = Descriptor(fcntl(descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!descriptor_) fail("open");
}

uint64_t PlainFile::size() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail("examine");
  return static_cast<uint64_t>(status.st_size);
}

void PlainFile::read(uint64_t offset, MutableBytes out) const {
  while (!out.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor(), out.data(), out.size(), static_cast<off_t>(offset)));
    if (count < 0) fail("read");
    if (count == 0) {
      std::memset(out.data(), 0, out.size());
      return;
    }
    out = out.subspan(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
}

void PlainFile::write(uint64_t offset, ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) fail("write");
    bytes = bytes.subspan(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
}

void PlainFile::resize(uint64_t size) const {
  if (TEMP_FAILURE_RETRY(ftruncate(descriptor(), static_cast<off_t>(size))) != 0) fail("resize");
}

void PlainFile::sync() const {
  if (fsync(descriptor()) != 0) fail("sync");
}

void PlainFile::fail(std::string_view verb) const {
  const int code = errno;
  throw Error("cannot {} {}: {}", verb, path_.string(), describe_errno(code));
}

FileStamp stamp_of(const std::filesystem::path& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_SIZE | STATX_MTIME | STATX_BTIME, &status) != 0) {
    const int code = errno;
    if (code == ENOENT) return {};
    throw Error("cannot examine {}: {}", path.string(), describe_errno(code));
  }
  const int64_t born_ns = (status.stx_mask & STATX_BTIME) != 0 ? nanoseconds(status.stx_btime) : 0;
  return {{status.stx_ino, born_ns}, status.stx_size, nanoseconds(status.stx_mtime)};
}

FileStamp fresh_stamp_of(const std::filesystem::path& path) {
  std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}}};
  clock_gettime(CLOCK_REALTIME, &times[1]);
  // Only the file's owner may. Anyone else makes do with the tick.
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
  return stamp_of(path);
}

mode_t permissions_like(const std::filesystem::path& database) {
  struct stat status{};
  return stat(database.c_str(), &status) == 0 ? (status.st_mode & 0666) | 0600 : 0600;
}

}  // namespace sherd::sqlite
