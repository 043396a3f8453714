// The real device, in temporary folders.
#include "controlplane/disk/folder_device.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <catch2/catch.hpp>
#include <future>

#include "controlplane/log/log_reader.hpp"
#include "tests/unit/log/rig.hpp"

namespace sherd::test {
namespace {

using Catch::Contains;

struct TemporaryFolder {
  TemporaryFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "sherd-log-XXXXXX").string();
    SHERD_ASSERT(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path;
  SystemClock clock;
  EventLoop loop{clock};
};

/// A log in a real folder, on a loop of its own.
struct RealLog final : Stage {
  RealLog(const std::filesystem::path& path, DiskAccess access)
      : device(open_folder(path, loop, access)), store(*device, rings, randomness, {least_segment_bytes}) {
    loop.add(store);
    loop.add(*this);
  }

  bool poll(Instant) override {
    if (const std::optional<LogDurable> report = rings.durable.pop()) {
      durable = report->writes;
      reserve = report->reserve_bytes;
      return true;
    }
    std::optional<LogReadResult> result = rings.pages.pop();
    if (result) page = std::move(result->page);
    return result.has_value();
  }
  Instant deadline() const override { return done && done() ? Instant() : never; }

  /// Sleeps for an hour at a time, so this hangs unless completions wake the loop.
  void run_until(std::function<bool()> condition) {
    done = std::move(condition);
    while (!done()) loop.turn(1h);
    done = nullptr;
  }
  Page read(uint64_t first, uint64_t last) {
    page.reset();
    rings.reads.push(LogRead{1, sealed_log, Slot(first), Slot(last)});
    run_until([&] { return page.has_value(); });
    return *page;
  }

  SystemClock clock;
  EventLoop loop{clock};
  SystemRandomness randomness;
  LogRings rings;
  std::unique_ptr<BlockDevice> device;
  LogStore store;
  uint64_t durable = 0;
  std::optional<size_t> reserve;
  std::optional<Page> page;
  std::function<bool()> done;
};

/// A small file system that only the calling thread sees, and that goes with it.
bool mount_small_disk(const std::filesystem::path& path) {
  return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         mount("tmpfs", path.c_str(), "tmpfs", 0, "size=3m") == 0;
}

DiskAccess every_access() { return {.io_uring = GENERATE(true, false), .direct = GENERATE(true, false)}; }

/// Takes io_uring and O_DIRECT from the calling thread, as a container and its file system may.
bool forgo_io_uring_and_direct() {
  std::array<sock_filter, 8> program{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_SETFL, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{program.size(), program.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

}  // namespace

TEST_CASE_METHOD(TemporaryFolder, "a real folder creates, lists, writes, reads and removes files") {
  const std::unique_ptr<BlockDevice> device = open_folder(path, loop, every_access());
  CHECK_FALSE(device->wait().has_value());
  // More than it keeps open.
  constexpr uint8_t files = 40;
  for (uint8_t file = 0; file < files; ++file) {
    BlockBuffer block(block_bytes);
    std::ranges::fill(block.span(), file);
    device->perform(DiskOperation::create(segment_name(file), 2 * block_bytes));
    device->perform(DiskOperation::write(segment_name(file), block_bytes, std::move(block)));
  }
  for (uint8_t file = 0; file < files; ++file) {
    const BlockBuffer both = device->perform(DiskOperation::read(segment_name(file), 0, BlockBuffer(2 * block_bytes)));
    REQUIRE(both.data()[block_bytes - 1] == 0);
    REQUIRE(both.data()[block_bytes] == file);
  }
  const std::string name = segment_name(0);
  CHECK(device->attempt(DiskOperation::create(name, block_bytes)).error == EEXIST);
  CHECK(device->attempt(DiskOperation::read(name, 0, BlockBuffer(3 * block_bytes))).error == ENODATA);
  device->remove(name);
  CHECK(device->attempt(DiskOperation::read(name, 0, BlockBuffer(block_bytes))).error == ENOENT);
  const std::vector<FileInfo> listed = device->list();
  REQUIRE(listed.size() == files - 1);
  CHECK(listed[0].name == segment_name(1));
  CHECK(listed[0].bytes == 2 * block_bytes);

  const std::string last = segment_name(files - 1);
  const auto read_from = [&](const std::string& file) {
    return device->attempt(DiskOperation::read(file, block_bytes, BlockBuffer(block_bytes)));
  };
  device->perform(DiskOperation::rename(last, name));
  CHECK(read_from(last).error == ENOENT);
  CHECK(read_from(name).buffer.data()[0] == files - 1);
  device->perform(DiskOperation::remove(name));
  CHECK(read_from(name).error == ENOENT);
}

TEST_CASE_METHOD(TemporaryFolder, "a log in a real folder is written by another thread and read after a restart") {
  const DiskAccess access = every_access();
  const auto sized = [](uint64_t slot) { return entry(slot, 1, slot % 10 == 0 ? 200'000 : 100); };
  format_folder(*open_folder(path, loop, access), sample_identity());
  {
    RealLog log(path, access);
    std::async(std::launch::async, [&] {
      log.rings.writes.push(LogWrite{sealed_log, PromiseRecord{ballot(1)}});
      for (uint64_t slot = 1; slot <= 50; ++slot) {
        log.run_until([&] { return log.durable == slot; });
        log.rings.writes.push(LogWrite{sealed_log, sized(slot)});
      }
      // The thread ends with this write under way.
      log.store.poll(log.clock.now());
    }).get();
    log.rings.writes.push(LogWrite{sealed_log, commit(49)});
    log.store.finish();
  }
  RealLog log(path, {});
  const RecoveredLog found = log.store.take_recovered(sealed_log);
  CHECK(found.promised == ballot(1));
  CHECK(found.ids.last() == Slot(49));
  const Page page = log.read(1, 50);
  REQUIRE(page.entries.size() == 50);
  for (uint64_t slot = 1; slot <= 50; ++slot) REQUIRE(same(page.entries[slot - 1], sized(slot)));
}

TEST_CASE_METHOD(TemporaryFolder, "without io_uring and O_DIRECT the device says so, and works") {
  const CapturedLog log;
  const bool confined = std::async(std::launch::async, [&] {
                          if (!forgo_io_uring_and_direct()) return false;
                          format_folder(*open_folder(path, loop), sample_identity());
                          return true;
                        }).get();
  if (!confined) {
    WARN("skipped: this kernel has no seccomp filters");
    return;
  }
  CHECK(log.count("io_uring is not available (Operation not permitted)") == 1);
  CHECK(log.count("O_DIRECT is not available (Invalid argument)") == 1);
  CHECK(read_identity(*open_folder(path, loop)) == sample_identity());
}

TEST_CASE_METHOD(TemporaryFolder, "a folder that is in use, missing or empty is named") {
  std::unique_ptr<BlockDevice> device = open_folder(path, loop);
  CHECK_THAT(error_of([&] { open_folder(path, loop); }), Contains(path.string() + " is in use by another process"));
  CHECK_THAT(error_of([&] { open_folder(path / "gone", loop); }), Contains((path / "gone").string() + ": No such"));
  device.reset();
  device = open_folder(path, loop);
  CHECK_THAT(error_of([&] { read_identity(*device); }), Contains(path.string() + " is not a formatted data folder"));
}

TEST_CASE_METHOD(TemporaryFolder, "opening waits for a file that a dead process's write still holds") {
  format_folder(*open_folder(path, loop), sample_identity());
  const Descriptor held(open((path / "root-a").c_str(), O_RDONLY | O_CLOEXEC));
  REQUIRE(flock(held.get(), LOCK_SH) == 0);
  auto opened = std::async(std::launch::async, [&] { return read_identity(*open_folder(path, loop)); });
  CHECK(opened.wait_for(100ms) == std::future_status::timeout);
  REQUIRE(flock(held.get(), LOCK_UN) == 0);
  CHECK(opened.get() == sample_identity());
}

TEST_CASE_METHOD(TemporaryFolder, "readers share a folder with each other, not with a node, and cannot write") {
  std::unique_ptr<BlockDevice> device = open_folder(path, loop);
  format_folder(*device, sample_identity());
  CHECK_THAT(error_of([&] { open_folder(path, loop, {.read_only = true}); }), Contains("is in use by another process"));
  device.reset();
  device = open_folder(path, loop, {.read_only = true});
  CHECK(LogReader(*device).trustworthy());
  CHECK(LogReader(*open_folder(path, loop, {.read_only = true})).identity() == sample_identity());
  CHECK(device->attempt(DiskOperation::write("root-a", 0, BlockBuffer::zeros(block_bytes))).error == EROFS);
  CHECK(device->attempt(DiskOperation::remove("root-a")).error == EROFS);
}

TEST_CASE_METHOD(TemporaryFolder,
                 "a real disk fills, is started on, is freed by a floor, and is read while read-only") {
  const CapturedLog captured;
  // The test's own thread waits meanwhile, so the checks do not race.
  std::async(std::launch::async, [&] {
    if (!mount_small_disk(path)) {
      WARN("skipped: mounting a small file system needs root");
      return;
    }
    format_folder(*open_folder(path, loop), sample_identity());
    uint64_t slot = 0;
    {
      RealLog log(path, {});
      while (!log.reserve || *log.reserve > 120'000) {
        log.rings.writes.push(LogWrite{sealed_log, entry(++slot, 1, 100'000)});
        log.run_until([&] { return log.durable == slot || (log.reserve && *log.reserve < 100'000); });
      }
      slot = log.durable;
    }
    CHECK(captured.count("No space left on device") == 1);
    {
      RealLog log(path, {});
      log.run_until([&] { return log.reserve.has_value(); });
      log.rings.writes.push(LogWrite{sealed_log, commit(slot)});
      log.rings.writes.push(LogWrite{sealed_log, floor_at(slot - 1, true)});
      log.run_until([&] { return !log.reserve; });
      for (uint64_t count = 1; count <= 9; ++count) {
        log.rings.writes.push(LogWrite{sealed_log, entry(slot + count, 1, 100'000)});
      }
      log.store.finish();
    }
    REQUIRE(mount(nullptr, path.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) == 0);
    const std::unique_ptr<BlockDevice> device = open_folder(path, loop, {.read_only = true});
    CHECK(LogReader(*device).read(sealed_log, Slot(1), Slot(UINT64_MAX)).entries.size() == 10);
  }).get();
}

}  // namespace sherd::test
