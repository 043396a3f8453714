// A data folder, given as its sectors that are not blank. Each gets a right checksum unless it asks for a fault.
// The log must refuse the folder with an Error, or start, hand an acceptor a state that it can take, and serve pages.
#include <algorithm>

#include "base/error.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/log_store.hpp"
#include "controlplane/log/sector.hpp"
#include "controlplane/log/segment.hpp"
#include "protocol/acceptor.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/sim/disk/sim_disk.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::fuzz {
namespace {

constexpr LogSettings settings{least_segment_bytes};
constexpr std::array<const char*, 3> fixed_files{"identity", "root-a", "root-b"};
constexpr size_t fixed_file_bytes = 64 * KiB;
constexpr uint8_t most_files = 8;
/// A folder may claim any number of slots.
constexpr int most_pages = 4;

enum class Fault : uint8_t { none, bad_checksum, unreadable };

struct Sector {
  uint8_t file = 0;
  uint16_t number = 0;
  Fault fault = Fault::none;
  Stamp stamp;
  /// Without its trailing zeros, on which mutations would be wasted.
  Bytes payload;

  static auto fields(auto& self) {
    return std::tie(self.file, self.number, self.fault, self.stamp.run, self.stamp.serial, self.stamp.index,
                    self.stamp.count, self.payload);
  }
};

FolderIdentity identity() {
  FolderIdentity made{.node = NodeId(2)};
  made.cluster.members = {{.id = NodeId(1), .name = "t1", .trusted = true, .x = 1, .folder = {1}},
                          {.id = NodeId(2), .name = "u1", .x = 2, .provider = "north", .folder = {2}}};
  return made;
}

std::string name_of(uint8_t file) {
  return file < fixed_files.size() ? fixed_files[file] : segment_name(static_cast<uint32_t>(file - 2));
}
size_t size_of(uint8_t file) { return file < fixed_files.size() ? fixed_file_bytes : settings.segment_bytes; }
SectorChecksum checksum_of(uint8_t file) { return SectorChecksum(file == 0 ? FolderId{} : identity().folder()); }

struct Folder {
  void start() { store = std::make_unique<LogStore>(disk, rings, randomness, settings); }

  void settle() {
    while (store->poll(now)) {
      while (rings.durable.pop() || rings.damage.pop()) continue;
    }
  }

  void write(LogRecord record) {
    rings.writes.push(LogWrite{sealed_log, std::move(record)});
    settle();
  }

  Page read(Slot first) {
    rings.reads.push(LogRead{0, sealed_log, first, Slot(UINT64_MAX)});
    settle();
    std::optional<LogReadResult> result = rings.pages.pop();
    SHERD_ASSERT(result && result->page.first == first && result->page.last >= first);
    return std::move(result->page);
  }

  sim::SeededRandomness randomness{1};
  sim::SimDisk disk{randomness};
  LogRings rings;
  Instant now;
  std::unique_ptr<LogStore> store;
};

/// The first byte has a bit for each file that exists.
void lay_out(sim::SimDisk& disk, ByteView input) {
  Reader reader(input);
  const auto present = reader.read<uint8_t>();
  const auto exists = [&](uint8_t file) { return file < most_files && (present >> file & 1) != 0; };
  for (uint8_t file = 0; file < most_files; ++file) {
    if (exists(file)) disk.perform(DiskOperation::create(name_of(file), size_of(file)));
  }
  for (auto sector = reader.read<Sector>(); reader.ok(); sector = reader.read<Sector>()) {
    const size_t offset = sector.number * sector_bytes;
    if (!exists(sector.file) || offset >= size_of(sector.file)) continue;
    std::array<uint8_t, sector_bytes> bytes{};
    std::copy_n(sector.payload.data(), std::min(sector.payload.size(), sector_payload_bytes), bytes.begin());
    checksum_of(sector.file).seal(bytes.data(), offset, sector.stamp);
    if (sector.fault == Fault::bad_checksum) bytes.back() ^= 1;
    disk.overwrite(name_of(sector.file), offset, bytes);
    if (sector.fault == Fault::unreadable) disk.make_unreadable(name_of(sector.file), offset);
  }
}

Bytes describe(sim::SimDisk& disk) {
  Buffer out;
  Writer{out}(uint8_t{0});
  const std::vector<FileInfo> files = disk.list();
  for (uint8_t file = 0; file < most_files; ++file) {
    if (std::ranges::find(files, name_of(file), &FileInfo::name) == files.end()) continue;
    out.data()[0] |= static_cast<uint8_t>(1U << file);
    const std::vector<uint8_t> contents = disk.contents(name_of(file));
    for (size_t offset = 0; offset < contents.size(); offset += sector_bytes) {
      const std::optional<Stamp> stamp = checksum_of(file).verify(&contents[offset], offset);
      if (!stamp) continue;
      ByteView payload(&contents[offset], sector_payload_bytes);
      while (!payload.empty() && payload.back() == 0) payload = payload.first(payload.size() - 1);
      Writer{out}(
          Sector{file, static_cast<uint16_t>(offset / sector_bytes), Fault::none, *stamp, Bytes::copy_of(payload)});
    }
  }
  return Bytes(std::move(out));
}

bool run(ByteView input) {
  Folder folder;
  lay_out(folder.disk, input);
  try {
    folder.start();
  } catch (const Error&) {
    return false;
  }
  RecoveredLog recovered = folder.store->take_recovered(sealed_log);
  Slot first = recovered.floor.slot + 1;
  Effects effects;
  const Acceptor acceptor(std::move(recovered), effects);
  for (int pages = 0; pages < most_pages && first != Slot(); ++pages) {
    const Page page = folder.read(first);
    for (const StoredEntry& entry : page.entries) {
      SHERD_ASSERT(entry.header.slot() >= first && entry.header.slot() <= page.last);
      first = entry.header.slot() + 1;
    }
    if (page.last >= page.highest) break;
    first = page.last + 1;
  }
  folder.store->finish();
  return true;
}

std::vector<Bytes> seeds() {
  std::vector<Bytes> all;
  Folder folder;
  format_folder(folder.disk, identity());
  all.push_back(describe(folder.disk));

  folder.start();
  folder.write(PromiseRecord{sample_ballot});
  folder.write(sample_entry(1));
  all.push_back(describe(folder.disk));

  folder.write(sample_entry(2, EntryKind::change, 700));
  folder.write(CommitRecord{sample_milestone(2)});
  folder.write(sample_entry(3, EntryKind::manifest));
  folder.store->finish();
  all.push_back(describe(folder.disk));

  folder.write(CommitRecord{sample_milestone(3)});
  folder.write(FloorRecord{sample_milestone(2), true});
  folder.start();
  folder.write(sample_entry(5, EntryKind::fence));
  all.push_back(describe(folder.disk));

  folder.write(FloorRecord{sample_milestone(9), false});
  folder.write(sample_entry(10));
  all.push_back(describe(folder.disk));
  return all;
}

}  // namespace

Target log_target() { return {"log", run, seeds}; }

}  // namespace sherd::fuzz
