// Reading a backup.
#include <fmt/chrono.h>

#include <algorithm>

#include "base/randomness.hpp"
#include "cli/backup/snapshot.hpp"
#include "cli/console.hpp"
#include "client/dealer/tagger.hpp"
#include "node/process.hpp"
#include "sharing/dealing.hpp"
#include "sidecar/state/change.hpp"
#include "sidecar/state/stream.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (const fs::path& entry : fs::directory_iterator(path, error)) {
    if (entry.extension() == share_file_extension) files.push_back(entry);
  }
  if (error) throw Error("cannot list {}: {}", path.string(), error.message());
  if (files.empty()) throw Error("{} holds no file whose name ends in {}", path.string(), share_file_extension);
  std::ranges::sort(files);
  return files;
}

std::vector<ShareFileReader> open_all(const std::vector<fs::path>& paths) {
  std::vector<ShareFileReader> readers;
  for (const fs::path& path : paths) {
    for (const fs::path& file : files_at(path)) {
      ShareFileReader reader(file);
      for (const ShareFileReader& earlier : readers) {
        if (earlier.label() != reader.label())
          throw Error("{} and {} belong to different backups, whose shares do not combine", earlier.path().string(),
                      file.string());
        if (earlier.x() == reader.x())
          throw Error("{} and {} hold the same shares. Give each file once", earlier.path().string(), file.string());
      }
      readers.push_back(std::move(reader));
    }
  }
  return readers;
}

struct JoinedPiece {
  Plaintext bytes;
  bool ends_change = false;
};

/// Nothing after the last.
std::optional<JoinedPiece> join_next(std::vector<ShareFileReader>& readers) {
  const auto disagree = [&](size_t index) {
    return Error("{} does not fit {} and the files before it. One of them has been altered",
                 readers[index].path().string(), readers.front().path().string());
  };
  const std::optional<SharedPiece> first = readers.front().next();
  std::vector<HeldShare> shares;
  for (size_t index = 0; index < readers.size(); ++index) {
    const std::optional<SharedPiece> piece = index == 0 ? first : readers[index].next();
    if (piece.has_value() != first.has_value()) throw disagree(index);
    if (!piece || !first) continue;
    if (std::tie(piece->scheme, piece->secret_bytes, piece->ends_change) !=
        std::tie(first->scheme, first->secret_bytes, first->ends_change))
      throw disagree(index);
    shares.push_back({readers[index].x(), piece->share});
  }
  if (!first) return std::nullopt;

  const unsigned threshold = readers.front().label().threshold;
  const auto dealing = Dealing::from_shares(first->scheme, threshold, first->secret_bytes, shares);
  for (size_t index = threshold; index < shares.size(); ++index) {
    if (dealing->share_for(shares[index].x).bytes != shares[index].share.bytes) throw disagree(index);
  }
  return JoinedPiece{dealing->secret(), first->ends_change};
}

/// They come before the sealed keyspace's changes.
Records read_records(std::vector<ShareFileReader>& readers) {
  Records records;
  Buffer batch;
  for (bool more = readers.front().label().format == BackupFormat::with_partitioned; more;) {
    StagedFolder::stop_if_interrupted();
    const std::optional<JoinedPiece> piece = join_next(readers);
    if (!piece) throw Error("the backup lacks its end");
    batch.append(piece->bytes.bytes.view());
    if (batch.size() > 2 * limits::dealing_bytes) throw Error("the backup holds a record that is over the limit");
    if (!piece->ends_change) continue;
    more = decode_batch(batch.view(), records);
    batch.clear();
  }
  return records;
}

/// Each has a record for its key.
size_t count_tenants(const Records& records) {
  return static_cast<size_t>(std::ranges::count(records, partition::tag_of_tenant_key,
                                                [](const dealer::Exported& record) { return record.key.tag; }));
}

size_t count_users_records(const Records& records) {
  const auto is_users = [](const dealer::Exported& record) { return !dealer::holds_a_tenants_key(record.key.tag); };
  return static_cast<size_t>(std::ranges::count_if(records, is_users));
}

void for_each_change(std::vector<ShareFileReader>& readers,
                     const std::function<void(std::span<const Plaintext>)>& visit) {
  std::vector<Plaintext> pieces;
  bool begun = false;
  while (std::optional<JoinedPiece> piece = join_next(readers)) {
    StagedFolder::stop_if_interrupted();
    pieces.push_back(std::move(piece->bytes));
    if (pieces.size() > limits::change_bytes / limits::entry_bytes)
      throw Error("the backup holds a change that is over the limit");
    if (!piece->ends_change) continue;
    visit(pieces);
    if (!std::exchange(begun, true) && !sidecar::starts_snapshot(pieces)) throw Error("the backup lacks its beginning");
    pieces.clear();
  }
  if (!begun || !pieces.empty()) throw Error("the backup lacks its end");
}

void rebuild(std::vector<ShareFileReader>& readers, sidecar::State& state) {
  for_each_change(readers, [&](std::span<const Plaintext> pieces) {
    try {
      sidecar::apply_change(state, pieces);
    } catch (const Error& error) {
      throw Error("these files do not combine, so one has been altered: {}", error.what());
    }
  });
}

}  // namespace

void read_extents(const std::vector<fs::path>& paths, const Backup& backup,
                  const std::function<void(const sidecar::PutExtent&)>& visit) {
  sidecar::Extents missing = backup.state.value().extents;
  if (missing.empty()) return;
  std::vector<ShareFileReader> readers = open_all(paths);
  const bool same_backup = readers.front().label() == backup.label && readers.size() == backup.files;
  if (same_backup) {
    read_records(readers);
    for_each_change(readers, [&](std::span<const Plaintext> pieces) {
      sidecar::for_each_extent(pieces, [&](const sidecar::PutExtent& extent) {
        if (missing.find(extent.id) != nullptr) visit(extent);
        missing.erase(extent.id);
      });
    });
  }
  if (!missing.empty()) throw Error("the backup's files changed while they were being read");
}

std::string Backup::describe() const {
  constexpr uint64_t year_9999 = 253'370'764'800;
  const size_t streams = state ? sidecar::stream_names(state->keyspace).size() : 0;
  const size_t tenants = count_tenants(records);
  const std::string partitioned =
      records.empty() ? ""
                      : fmt::format("{} of {}, ", count_of(count_users_records(records), "partitioned record"),
                                    count_of(tenants, "tenant"));
  return fmt::format("{}{}{}saved at {:%F %T} UTC", state ? count_of(state->keyspace.size(), "key") + ", " : "",
                     streams == 0 ? "" : count_of(streams, "stream") + ", ", partitioned,
                     fmt::gmtime(static_cast<time_t>(std::min(label.saved_at_unix_seconds, year_9999))));
}

Facts Backup::facts() const {
  return {{"backup", to_hex(label.id)},
          {"of_cluster", to_hex(label.cluster)},
          {"saved_at", label.saved_at_unix_seconds},
          {"threshold", label.threshold},
          {"files", files},
          {"keys", state ? Fact(state->keyspace.size()) : Fact()},
          {"streams", state ? Fact(sidecar::stream_names(state->keyspace).size()) : Fact()},
          {"tenants", state ? Fact(count_tenants(records)) : Fact()},
          {"partitioned_records", state ? Fact(count_users_records(records)) : Fact()}};
}

Backup read_backup(const std::vector<fs::path>& paths, TooFew too_few) {
  forbid_core_dumps();
  std::vector<ShareFileReader> readers = open_all(paths);
  Backup backup{readers.at(0).label(), readers.size()};
  if (readers.size() >= backup.label.threshold) {
    backup.records = read_records(readers);
    rebuild(readers, backup.state.emplace(SystemRandomness().draw<uint64_t>()));
  } else if (too_few == TooFew::refused) {
    throw Error("it takes {} of this backup's files to read anything, and there {} only {}", backup.label.threshold,
                readers.size() == 1 ? "is" : "are", readers.size());
  }
  return backup;
}

Outcome verify_snapshot(const std::vector<fs::path>& paths, TooFew too_few) {
  const Backup backup = read_backup(paths, too_few);
  const std::string files = count_of(backup.files, "file");
  return {backup.state ? fmt::format("Sound: {}, from {}.", backup.describe(), files)
                       : fmt::format("Intact: {}, {}. It takes {} to check the data.", files, backup.describe(),
                                     backup.label.threshold),
          backup.facts()};
}

}  // namespace sherd::cli
