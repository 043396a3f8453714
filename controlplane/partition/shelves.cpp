#include "controlplane/partition/shelves.hpp"

#include <algorithm>
#include <charconv>

#include "controlplane/journal_reader.hpp"
#include "protocol/partition/replay.hpp"

namespace sherd::partition {
namespace {

constexpr uint32_t era_format_version = 1;

std::optional<Shelf> shelf_of_file(std::string_view file) {
  const size_t dash = file.find('-');
  const size_t dot = file.find('.');
  if (!file.starts_with('p') || dot == std::string_view::npos || dash > dot) return std::nullopt;
  std::vector<uint8_t> name((dot - dash) / 2);
  if (!from_hex(file.substr(dash + 1, dot - dash - 1), name)) return std::nullopt;
  Shelf shelf = decode<Shelf>(ByteView(name)).value_or(Shelf{});
  std::from_chars(file.data() + 1, file.data() + dash, shelf.epoch.value);
  return file.starts_with(shelf.prefix()) ? std::optional(shelf) : std::nullopt;
}

}  // namespace

std::string Shelf::prefix() const { return fmt::format("p{}-{}.", epoch.value, to_hex(encode(*this).view())); }

std::set<Shelf> list_shelves(BlockDevice& folder) {
  std::set<Shelf> shelves;
  for (const FileInfo& file : folder.list()) {
    if (const std::optional<Shelf> shelf = shelf_of_file(file.name)) shelves.insert(*shelf);
  }
  return shelves;
}

std::optional<Era> read_era(BlockDevice& folder) {
  if (std::ranges::count(folder.list(), era_file, &FileInfo::name) == 0) return std::nullopt;
  const std::string path = folder.path_of(era_file);
  const std::optional<Bytes> record = read_either_copy(folder, era_file);
  if (!record) {
    throw Error(
        "{} is damaged, and so is its second copy. This node must not vote again: `sherd member replace` makes a new "
        "one",
        path);
  }
  Reader reader(*record);
  const uint32_t format = read_format_version(reader, path);
  auto era = reader.read<Era>();
  if (format != era_format_version || !reader.finished() || !well_formed(era.charter))
    throw Error("{} is not in a format that this Sherd reads; run a newer one", path);
  return era;
}

void write_era(BlockDevice& folder, const Era& era) {
  Buffer record = begin_record(era_format_version);
  Writer{record}(era);
  replace_record(folder, era_file, Bytes(std::move(record)));
}

StoredJournal read_journal(BlockDevice& shelf, bool began_blank, uint64_t salt) {
  LogReader reader(shelf);
  const RecoveredLog& recovered = reader.recovered(partitioned_log);
  Replay replay(began_blank && recovered.floor.slot == Slot{}, salt);
  const auto [last, bytes] = replay_journal<Note>(reader, partitioned_log, shelf.path_of("log-*"), replay);
  const bool damaged = replay.damaged() || !reader.trustworthy();
  return {replay.finish(), recovered.promised, damaged, last, bytes, recovered.progress};
}

}  // namespace sherd::partition
