#include "controlplane/disk/folder_device.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <map>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/patience.hpp"
#include "controlplane/disk/thread_queue.hpp"
#include "controlplane/disk/uring_queue.hpp"

namespace sherd {
namespace {

/// A long log has more segments than a process may have descriptors.
constexpr size_t most_open_files = 32;
/// Enough that a batch does not wait behind a page read, a new segment and its zeros.
constexpr size_t threads_without_io_uring = 4;

class FolderDevice final : public BlockDevice {
 public:
  FolderDevice(const std::filesystem::path& path, EventLoop& loop, DiskAccess access)
      : path_(path), direct_(access.direct), read_only_(access.read_only) {
    folder_ = std::make_shared<Descriptor>(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!*folder_) {
      throw Error("cannot open the data folder {}: {}; check its path and permissions, and that its disk is mounted",
                  location(), describe_errno(errno));
    }
    lock(*folder_);
    if (!read_only_) settle_files();

    if (access.io_uring) try_io_uring();
    queues_.push_back(make_thread_queue(queues_.empty() ? threads_without_io_uring : 1));
    // Waking the loop is all that is needed: it polls every stage, and polling a queue is a memory read.
    for (const auto& queue : queues_)
      watches_.emplace_back(loop, queue->descriptor(), EPOLLIN | EPOLLET, [](uint32_t) {});
  }

  std::string location() const override { return path_.string(); }

  std::vector<FileInfo> list() override {
    std::vector<FileInfo> files;
    try {
      for (const auto& entry : std::filesystem::directory_iterator(path_)) {
        if (!entry.is_regular_file()) continue;
        // A removal or a rename may be under way.
        std::error_code error;
        const uint64_t bytes = entry.file_size(error);
        if (error == std::errc::no_such_file_or_directory) continue;
        if (error) throw std::filesystem::filesystem_error("", error);
        files.push_back({entry.path().filename().string(), bytes});
      }
    } catch (const std::filesystem::filesystem_error& error) {
      throw Error("cannot list the data folder {}: {}", location(), error.code().message());
    }
    std::ranges::sort(files, {}, &FileInfo::name);
    return files;
  }

  void remove(const std::string& file) override {
    if (read_only_) throw Error("cannot remove {}: the folder was opened only to be read", path_of(file));
    open_files_.erase(file);
    if ((unlinkat(folder_->get(), file.c_str(), 0) != 0 && errno != ENOENT) || fsync(folder_->get()) != 0) {
      throw Error("cannot remove {}: {}; check the folder's permissions", path_of(file), describe_errno(errno));
    }
  }

  void submit(DiskOperation operation) override {
    SHERD_ASSERT(pending_ < most_pending);
    ++pending_;
    if (read_only_ && operation.kind != DiskOperation::Kind::read) {
      operation.error = EROFS;
      refused_.push_back(std::move(operation));
    } else if (!operation.transfers()) {
      // Closing a file after it is deleted would free its blocks on this thread.
      open_files_.erase(operation.file);
      open_files_.erase(operation.new_name);
      queues_.back()->submit({std::move(operation), folder_});
    } else if (std::shared_ptr<const Descriptor> file = open_file(operation.file, operation.error)) {
      queues_.front()->submit({std::move(operation), std::move(file)});
    } else {
      refused_.push_back(std::move(operation));
    }
  }

  std::optional<DiskOperation> poll() override {
    std::optional<DiskOperation> operation;
    if (!refused_.empty()) {
      operation = std::move(refused_.front());
      refused_.pop_front();
    }
    for (const auto& queue : queues_) {
      if (!operation) operation = queue->poll();
    }
    if (operation) --pending_;
    return operation;
  }

  std::optional<DiskOperation> wait() override {
    while (pending_ != 0) {
      std::vector<pollfd> descriptors;
      for (const auto& queue : queues_) {
        queue->rearm();
        descriptors.push_back({.fd = queue->descriptor(), .events = POLLIN});
      }
      if (std::optional<DiskOperation> operation = poll()) return operation;
      if (::poll(descriptors.data(), descriptors.size(), -1) < 0 && errno != EINTR) {
        throw Error("cannot wait for the disk of {}: {}", location(), describe_errno(errno));
      }
    }
    return std::nullopt;
  }

 private:
  void lock(const Descriptor& descriptor) const {
    const int mode = read_only_ ? LOCK_SH : LOCK_EX;
    const int error = retry_while_busy(EWOULDBLOCK, [&] { return flock(descriptor.get(), mode | LOCK_NB); });
    if (error == EWOULDBLOCK) {
      throw Error("the data folder {} is in use by another process; stop that one, or give this node its own folder",
                  location());
    }
    if (error != 0) throw Error("cannot lock the data folder {}: {}", location(), describe_errno(error));
  }

  /// Makes sure that what we are about to read is on the disk and will not change.
  void settle_files() {
    for (const FileInfo& info : list()) {
      const Descriptor file(openat(folder_->get(), info.name.c_str(), O_RDONLY | O_CLOEXEC));
      if (!file) throw Error("cannot open {}: {}; check its permissions", path_of(info.name), describe_errno(errno));
      // A killed process's last write may still be under way. It holds that file open, and so holds its lock.
      lock(file);
      sync(file, path_of(info.name));
      // After a failed sync, the cache may hold pages that look clean and never reached the disk.
      posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    }
    sync(*folder_, location());
    // The folder's own name may be new. Its parent need not be ours to read.
    const Descriptor parent(openat(folder_->get(), "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (parent) fsync(parent.get());
  }

  static void sync(const Descriptor& descriptor, const std::string& path) {
    if (fsync(descriptor.get()) != 0) throw Error("cannot sync {}: {}; check the disk", path, describe_errno(errno));
  }

  void try_io_uring() {
    try {
      queues_.push_back(make_uring_queue());
    } catch (const Error& error) {
      log::warning("io_uring is not available ({}); using threads for {}, which is as safe but slower", error.what(),
                   location());
    }
  }

  std::shared_ptr<const Descriptor> open_file(const std::string& name, int& error) {
    if (const auto found = open_files_.find(name); found != open_files_.end()) return found->second;
    const int mode = read_only_ ? O_RDONLY : O_RDWR;
    const auto open_it = [&] { return Descriptor(openat(folder_->get(), name.c_str(), mode | O_CLOEXEC)); };
    // Operations under way keep their own files open.
    if (open_files_.size() == most_open_files) open_files_.clear();
    Descriptor file = open_it();
    if (!file && (errno == EMFILE || errno == ENFILE)) {
      open_files_.clear();
      file = open_it();
    }
    if (!file || flock(file.get(), LOCK_SH | LOCK_NB) != 0) {
      error = errno;
      return nullptr;
    }
    if (direct_ && fcntl(file.get(), F_SETFL, O_DIRECT) != 0) {
      direct_ = false;
      log::warning("O_DIRECT is not available ({}); using the page cache for {}, which is as safe but slower",
                   describe_errno(errno), location());
    }
    return open_files_[name] = std::make_shared<Descriptor>(std::move(file));
  }

  std::filesystem::path path_;
  bool direct_;
  bool read_only_;
  std::shared_ptr<const Descriptor> folder_;
  std::map<std::string, std::shared_ptr<const Descriptor>> open_files_;
  /// Reads and writes go to the first, and changes to the folder to the last.
  std::vector<std::unique_ptr<IoQueue>> queues_;
  std::deque<Watch> watches_;
  /// Operations whose file could not be opened.
  std::deque<DiskOperation> refused_;
  size_t pending_ = 0;
};

}  // namespace

std::unique_ptr<BlockDevice> open_folder(const std::filesystem::path& path, EventLoop& loop, DiskAccess access) {
  return std::make_unique<FolderDevice>(path, loop, access);
}

}  // namespace sherd
