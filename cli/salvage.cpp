#include "cli/salvage.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "node/config/node_template.hpp"
#include "node/process.hpp"
#include "node/salvage.hpp"
#include "protocol/resp/reply_writer.hpp"
#include "sidecar/spelling.hpp"
#include "sidecar/state/stream.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t bytes_per_write = 256 * KiB;

fs::path data_folder_of(const fs::path& node) {
  std::error_code ignored;
  return fs::is_directory(node / node_files::data_folder, ignored) ? node / node_files::data_folder : node;
}

[[noreturn]] void fail_output() {
  throw Error("cannot write to stdout: {}. What was written is incomplete", describe_errno(errno));
}

void write_out(Buffer& pending) {
  for (ByteView rest = pending.view(); !rest.empty();) {
    const ssize_t written = write(STDOUT_FILENO, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail_output();
    if (written > 0) rest = rest.subspan(static_cast<size_t>(written));
  }
  pending.clear();
}

void print_commands(const Salvaged& salvaged) {
  Buffer pending;
  sidecar::spell_out(salvaged.state, salvaged.read_extent, [&](sidecar::Arguments command) {
    resp::ReplyWriter writer(pending, resp::Version::resp2);
    writer.array(command.size());
    for (const std::string_view word : command) writer.bulk(word);
    if (pending.size() >= bytes_per_write) write_out(pending);
  });
  write_out(pending);
  // This may be the only copy left, and some file systems report a full disk no sooner. A pipe cannot be synced.
  if (fsync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS) fail_output();
}

void report(const Salvaged& salvaged) {
  const size_t streams = sidecar::stream_names(salvaged.state.keyspace).size();
  complain(fmt::format("salvaged {}{} from {}, as of slot {}.", count_of(salvaged.state.keyspace.size(), "key"),
                       streams == 0 ? "" : " and " + count_of(streams, "stream"), fmt::join(salvaged.voters, ", "),
                       salvaged.reached.value));
  if (salvaged.complete) {
    complain("complete: every acknowledged write is included, unless a folder is an old copy of its node's.");
  } else if (salvaged.reached < salvaged.known_committed) {
    complain(
        fmt::format("warning: later writes may be missing. The log goes on to slot {} at least: {}. Add other "
                    "nodes' folders.",
                    salvaged.known_committed.value, salvaged.shortfall));
  } else {
    complain(fmt::format("warning: later writes may be missing: {}.", salvaged.shortfall));
  }
}

}  // namespace

void run_salvage(const std::vector<fs::path>& nodes, bool json) {
  if (isatty(STDOUT_FILENO) == 1) {
    throw Error("this would print every key and value on the terminal. Pipe it to `redis-cli --pipe`, or to a file");
  }
  forbid_core_dumps();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  const SystemClock clock;
  EventLoop loop(clock);
  std::vector<std::unique_ptr<BlockDevice>> opened;
  std::vector<BlockDevice*> folders;
  for (const fs::path& node : nodes) {
    try {
      opened.push_back(open_folder(data_folder_of(node), loop, {.read_only = true}));
      folders.push_back(opened.back().get());
    } catch (const Error& error) {
      complain(fmt::format("warning: left out {}: {}", node.string(), error.what()));
    }
  }
  const Salvaged salvaged = salvage(folders);
  for (const std::string& warning : salvaged.warnings) complain("warning: " + warning);
  print_commands(salvaged);
  report(salvaged);
  if (!json) return;
  show_progress(format_json({{"keys", salvaged.state.keyspace.size()},
                             {"streams", sidecar::stream_names(salvaged.state.keyspace).size()},
                             {"from", salvaged.voters},
                             {"slot", salvaged.reached.value},
                             {"complete", salvaged.complete}}));
}

}  // namespace sherd::cli
