#include "client/sqlite/rebuild.hpp"

#include <fcntl.h>

#include "base/randomness.hpp"

namespace sherd::sqlite {
namespace {

/// A writer's new snapshot drops the one that is being read.
constexpr int most_attempts = 20;

}  // namespace

Rebuild::TemporaryName::~TemporaryName() {
  if (!path.empty()) unlink(path.c_str());
}

Rebuild::Rebuild(Generations& generations, uint64_t number, std::filesystem::path target)
    : target_(std::move(target)), file_(create_file()) {
  for (int attempt = 1;; ++attempt) {
    try {
      replay(generations, number);
      break;
    } catch (const StreamError& error) {
      if (error.status != SHERD_TRIMMED) throw;
      if (attempt == most_attempts)
        throw Error("the writer of {} replaces its snapshot faster than it can be read. Pause it", generations.name());
    }
  }
  file_.resize(uint64_t{head_.page_count} * head_.page_size);
  file_.sync();
  verify();
}

PlainFile Rebuild::create_file() {
  try {
    return {target_.parent_path(), O_TMPFILE | O_RDWR};
  } catch (const Error&) {
    temporary_.path = fmt::format("{}.{:x}.part", target_.string(), SystemRandomness().draw<uint64_t>());
    return {temporary_.path, O_CREAT | O_EXCL | O_RDWR};
  }
}

void Rebuild::replay(Generations& generations, uint64_t number) {
  file_.resize(0);
  const auto fetch = [&](PageNumber page, MutableBytes out) { file_.read((page - 1) * out.size(), out); };
  const auto put = [&](PageNumber page, MutableBytes bytes) { file_.write((page - 1) * bytes.size(), bytes); };
  sherd_stream_state stream{};
  std::optional<Generation> generation;
  bool whole = false;
  generations.replay(number, 0, stream, [&](uint64_t position, ByteView record) {
    if (!generation) generation = generations.describe(number, stream);
    if (position > generation->head_position) return false;
    const RecordHeader header = read_header(record);
    if (position != 0 && header.index == 0) {
      const uint64_t end = position + header.count - 1;
      whole = end == position ||
              (end <= generation->head_position && generations.header_at(number, end).commit == header.commit);
    }
    if (position == 0 || whole) apply_record(record, fetch, put);
    return true;
  });
  if (!generation || !generation->head) throw Error("generation {} of {} holds no commit", number, generations.name());
  head_ = *generation->head;
}

void Rebuild::verify() const {
  Buffer page(head_.page_size);
  uint64_t checksum = 0;
  for (uint64_t number = 1; number <= head_.page_count; ++number) {
    file_.read((number - 1) * page.size(), page.span());
    checksum += hash_page(static_cast<PageNumber>(number), page.view());
  }
  if (checksum != head_.checksum)
    throw Error("the rebuilt database has checksum {:016x}, but its last commit recorded {:016x}. Nothing was written",
                checksum, head_.checksum);
}

void Rebuild::give_name() {
  require_vacant(target_);
  const std::string source =
      temporary_.path.empty() ? fmt::format("/proc/self/fd/{}", file_.descriptor()) : temporary_.path.string();
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, target_.c_str(), AT_SYMLINK_FOLLOW) != 0 &&
      renameat2(AT_FDCWD, temporary_.path.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) != 0) {
    const int code = errno;
    require_vacant(target_);
    throw Error("cannot create {}: {}", target_.string(), describe_errno(code));
  }
  PlainFile(target_.parent_path(), O_RDONLY | O_DIRECTORY).sync();
}

void Rebuild::require_vacant(const std::filesystem::path& target) {
  for (const char* suffix : {"", "-wal", "-journal"}) {
    const std::string path = target.string() + suffix;
    if (std::filesystem::exists(std::filesystem::symlink_status(path)))
      throw Error("{} exists, and is never overwritten. Move it away, or choose another file", path);
  }
}

bool has_passed_through(Generations& generations, const Generation& generation, uint64_t checksum) {
  bool found = false;
  sherd_stream_state stream{};
  try {
    generations.replay(generation.number, generation.stream.first, stream, [&](uint64_t, ByteView record) {
      const RecordHeader header = read_header(record);
      found = header.ends_commit() && header.checksum == checksum;
      return !found;
    });
  } catch (const StreamError& error) {
    if (error.status != SHERD_TRIMMED) throw;
  }
  return found;
}

}  // namespace sherd::sqlite
