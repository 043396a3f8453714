#include "cli/salvage.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "client/dealer/body.hpp"
#include "client/dealer/tagger.hpp"
#include "controlplane/crdt/exchange.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/log/data_folder.hpp"
#include "node/config/node_template.hpp"
#include "node/partitioned_salvage.hpp"
#include "node/process.hpp"
#include "node/salvage.hpp"
#include "protocol/resp/reply_writer.hpp"
#include "sidecar/spelling.hpp"
#include "sidecar/state/stream.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t bytes_per_write = 256 * KiB;
constexpr std::string_view nothing_missing =
    "complete: every acknowledged write is included, unless a folder is an old copy of its node's.";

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

class Printer {
 public:
  void print(sidecar::Arguments command) {
    resp::ReplyWriter writer(pending_, resp::Version::resp2);
    writer.array(command.size());
    for (const std::string_view word : command) writer.bulk(word);
    if (pending_.size() >= bytes_per_write) write_out(pending_);
  }
  void print(std::initializer_list<std::string_view> command) { print(sidecar::Arguments(command)); }

  void finish() {
    write_out(pending_);
    // This may be the only copy left, and some file systems report a full disk no sooner. A pipe cannot be synced.
    if (fsync(STDOUT_FILENO) != 0 && errno != EINVAL && errno != EROFS) fail_output();
  }

 private:
  Buffer pending_;
};

void print_commands(const Salvaged& salvaged) {
  Printer printer;
  sidecar::spell_out(salvaged.state, salvaged.read_extent, [&](sidecar::Arguments command) { printer.print(command); });
  printer.finish();
}

void print_integer(Printer& printer, std::string_view key, Element value) {
  if (const std::optional<int64_t> small = value.integer())
    return printer.print({"INT.SET", key, std::to_string(*small)});
  // A sum can outgrow the 64 bits that an argument has.
  const int sign = value.sign();
  const Wide magnitude = (sign < 0 ? Element{} - value : value).wide();
  printer.print({"INT.EVAL", "KEYS[1] = ARGV[1] * 4611686018427387904 * 2 + ARGV[2]", "1", key,
                 std::to_string(sign * static_cast<int64_t>(magnitude >> 63)),
                 std::to_string(sign * static_cast<int64_t>(magnitude & INT64_MAX))});
}

/// Returns the number of keys.
size_t print_commands(const SalvagedPartition& salvaged, partition::TenantId tenant) {
  Printer printer;
  size_t keys = 0;
  for (const dealer::Exported& record : salvaged.records) {
    if (record.key.tenant != tenant || dealer::holds_a_tenants_key(record.key.tag)) continue;
    const dealer::Contents contents = dealer::read_body(record.body.bytes.view()).value();
    if (record.kind == partition::Kind::integer) {
      print_integer(printer, contents.key, record.integer);
    } else if (contents.value) {
      printer.print({"SET", contents.key, *contents.value});
    } else {
      continue;
    }
    ++keys;
  }
  printer.finish();
  return keys;
}

std::string name_tenants(const SalvagedPartition& salvaged) {
  if (salvaged.tenants.empty()) return "no tenant whose name can be read";
  return fmt::format("the tenant{} {}", salvaged.tenants.size() == 1 ? "" : "s",
                     printable(fmt::to_string(fmt::join(salvaged.tenants, ", ")), limits::status_bytes));
}

void mention_partitioned_keyspace(std::span<BlockDevice* const> folders) {
  try {
    if (!holds_partitioned_log(folders)) return;
    complain(fmt::format("these folders also hold a partitioned keyspace, with {}. `--tenant NAME` prints one's keys.",
                         name_tenants(salvage_partitioned(folders))));
  } catch (const Error& error) {
    complain(
        fmt::format("warning: the cluster also has a partitioned keyspace, which cannot be read: {}", error.what()));
  }
}

void mention_crdts(std::span<BlockDevice* const> folders) {
  const auto is_theirs = [](const FileInfo& file) { return file.name.starts_with(crdt::shelf_prefix); };
  if (std::ranges::any_of(folders, [&](BlockDevice* folder) { return std::ranges::any_of(folder->list(), is_theirs); }))
    complain("warning: these folders also hold CRDTs, which are not salvaged.");
}

/// Nothing if the folder is in a later epoch, or damaged: the salvage has its own words for that.
std::optional<Cluster> first_cluster_of(BlockDevice& device) {
  try {
    return read_identity(device).cluster;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Those that can be opened, for reading only.
class OpenFolders {
 public:
  explicit OpenFolders(const std::vector<fs::path>& nodes) {
    for (const fs::path& node : nodes) {
      try {
        opened_.push_back(open_folder(data_folder_of(node), loop_, {.read_only = true}));
        devices_.push_back(opened_.back().get());
      } catch (const Error& error) {
        complain(fmt::format("warning: left out {}: {}", node.string(), error.what()));
      }
    }
    for (BlockDevice* device : devices_) {
      if (const std::optional<Cluster> cluster = first_cluster_of(*device)) require_fit("salvage", *cluster);
    }
    mention_crdts(devices_);
  }

  std::span<BlockDevice* const> devices() const { return devices_; }

 private:
  SystemClock clock_;
  EventLoop loop_{clock_};
  std::vector<std::unique_ptr<BlockDevice>> opened_;
  std::vector<BlockDevice*> devices_;
};

void prepare_to_print() {
  if (isatty(STDOUT_FILENO) == 1) {
    throw Error("this would print every key and value on the terminal. Pipe it to `redis-cli --pipe`, or to a file");
  }
  forbid_core_dumps();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void report(const Salvaged& salvaged) {
  const size_t streams = sidecar::stream_names(salvaged.state.keyspace).size();
  complain(fmt::format("salvaged {}{} from {}, as of slot {}.", count_of(salvaged.state.keyspace.size(), "key"),
                       streams == 0 ? "" : " and " + count_of(streams, "stream"), fmt::join(salvaged.voters, ", "),
                       salvaged.reached.value));
  if (salvaged.complete) {
    complain(nothing_missing);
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
  prepare_to_print();
  const OpenFolders folders(nodes);
  const Salvaged salvaged = salvage(folders.devices());
  for (const std::string& warning : salvaged.warnings) complain("warning: " + warning);
  print_commands(salvaged);
  report(salvaged);
  // Last, since it takes the memory of a second salvage.
  mention_partitioned_keyspace(folders.devices());
  if (!json) return;
  show_progress(format_json({{"keys", salvaged.state.keyspace.size()},
                             {"streams", sidecar::stream_names(salvaged.state.keyspace).size()},
                             {"from", salvaged.voters},
                             {"slot", salvaged.reached.value},
                             {"complete", salvaged.complete}}));
}

bool run_salvage(const std::vector<fs::path>& nodes, const std::string& tenant, bool json) {
  prepare_to_print();
  const SalvagedPartition salvaged = salvage_partitioned(OpenFolders(nodes).devices());
  for (const std::string& warning : salvaged.warnings) complain("warning: " + warning);
  const partition::TenantId id = partition::tenant_named(tenant);
  const size_t lost = salvaged.lost.contains(id) ? salvaged.lost.at(id) : 0;
  const auto is_its = [&](const dealer::Exported& record) { return record.key.tenant == id; };
  if (lost == 0 && std::ranges::none_of(salvaged.records, is_its)) {
    throw Error("these folders hold nothing of the tenant {}. They have {}{}", tenant, name_tenants(salvaged),
                salvaged.complete ? "" : ". Later writes may be missing: " + salvaged.shortfall);
  }

  const size_t keys = print_commands(salvaged, id);
  complain(fmt::format("salvaged {} of the tenant {} from {}, as of slot {} in epoch {}.", count_of(keys, "key"),
                       tenant, fmt::join(salvaged.voters, ", "), salvaged.reached.value, salvaged.epoch.value));
  if (!salvaged.complete) complain(fmt::format("warning: later writes may be missing: {}.", salvaged.shortfall));
  if (lost != 0) {
    complain(fmt::format("{} could not be rebuilt from the shares in these folders. Add other nodes' folders.",
                         count_of(lost, "record")));
  }
  const bool complete = salvaged.complete && lost == 0;
  if (complete) complain(nothing_missing);
  if (json) {
    show_progress(format_json({{"tenant", tenant},
                               {"keys", keys},
                               {"lost", lost},
                               {"from", salvaged.voters},
                               {"epoch", salvaged.epoch.value},
                               {"slot", salvaged.reached.value},
                               {"complete", complete}}));
  }
  return lost == 0;
}

}  // namespace sherd::cli
