#include "cli/staged_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <ranges>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* staging_name = ".unfinished";
constexpr std::array held_signals{SIGINT, SIGTERM, SIGHUP, SIGALRM};
constexpr mode_t private_folder = 0700;
constexpr mode_t ordinary_folder = 0777;

[[noreturn]] void fail(std::string_view action, const fs::path& path) {
  const int code = errno;
  throw Error("cannot {} {}: {}", action, path.string(), describe_errno(code));
}

void sync_folder(const fs::path& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || fsync(folder.get()) != 0) fail("sync", path);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) throw Error("cannot list {}: {}", folder.string(), error.message());
  return {entries, {}};
}

[[noreturn]] void refuse_occupied(const fs::path& target) {
  throw Error("{} already exists and is not an empty folder. Nothing is ever overwritten: choose another",
              target.string());
}

}  // namespace

StagedFolder::SignalsHeld::SignalsHeld() {
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : held_signals) sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, &before_);
}

StagedFolder::SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

StagedFolder::StagedFolder(fs::path target) : target_(std::move(target)), staging_(target_ / staging_name) {
  if (target_.empty()) throw Error("the folder's name is empty");
  if (std::error_code ignored; fs::exists(staging_, ignored)) {
    throw Error(
        "another `sherd` command is writing {}, or was killed while it did. If none is running, delete that folder",
        target_.string());
  }
  require_vacant(target_);
  try {
    make_with_parents(target_);
    // Of two runs at once, only one can make this.
    if (mkdir(staging_.c_str(), private_folder) != 0) fail("write in", target_);
    contents_.push_back(staging_);
    if (entries_of(target_).size() != 1) refuse_occupied(target_);
  } catch (...) {
    take_back();
    throw;
  }
}

StagedFolder::~StagedFolder() { take_back(); }

bool StagedFolder::is_vacant(const fs::path& target) {
  std::error_code ignored;
  return !fs::exists(target, ignored) || (fs::is_directory(target, ignored) && entries_of(target).empty());
}

void StagedFolder::require_vacant(const fs::path& target) {
  if (!is_vacant(target)) refuse_occupied(target);
}

fs::path StagedFolder::add_folder(const fs::path& name) {
  fs::path path = staging_ / name;
  if (mkdir(path.c_str(), private_folder) != 0) fail("create", target_ / name);
  return path;
}

fs::path StagedFolder::add_file(const fs::path& name, std::string_view content, FileAccess access) {
  fs::path path = staging_ / name;
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, static_cast<mode_t>(access)));
  if (!file) fail("create", target_ / name);
  while (!content.empty()) {
    const ssize_t count = write(file.get(), content.data(), content.size());
    if (count < 0) fail("write", target_ / name);
    content.remove_prefix(static_cast<size_t>(count));
  }
  if (fsync(file.get()) != 0) fail("write", target_ / name);
  return path;
}

void StagedFolder::stop_if_interrupted() {
  sigset_t waiting;
  sigpending(&waiting);
  for (const int signal : held_signals) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (sigismember(&waiting, signal) == 1 && action.sa_handler != SIG_IGN) throw Error("interrupted");
  }
}

void StagedFolder::commit() {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staging_)) {
    if (entry.is_directory()) sync_folder(entry.path());
  }
  for (const fs::path& entry : entries_of(staging_)) {
    const fs::path place = target_ / entry.filename();
    if (rename(entry.c_str(), place.c_str()) != 0) fail("create", place);
    contents_.push_back(place);
  }
  if (rmdir(staging_.c_str()) != 0) fail("remove", staging_);
  sync_folder(target_);
  for (const fs::path& folder : made_folders_) sync_folder(folder / "..");
  contents_.clear();
  made_folders_.clear();
}

void StagedFolder::make_with_parents(const fs::path& folder) {
  fs::path reached;
  for (const fs::path& part : folder) {
    reached /= part;
    if (std::error_code ignored; fs::is_directory(reached, ignored)) continue;
    if (mkdir(reached.c_str(), ordinary_folder) != 0) fail("create the folder", reached);
    made_folders_.push_back(reached);
  }
}

void StagedFolder::take_back() {
  std::error_code ignored;
  for (const fs::path& entry : contents_) fs::remove_all(entry, ignored);
  // rmdir spares a folder in which somebody else has put something since.
  for (const fs::path& folder : std::views::reverse(made_folders_)) rmdir(folder.c_str());
}

}  // namespace sherd::cli
