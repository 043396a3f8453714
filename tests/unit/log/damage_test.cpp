// Damage is reported, by file and offset, and never read as an empty slot or as the end of the log.
#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <map>

#include "base/codec.hpp"
#include "controlplane/log/batch.hpp"
#include "tests/unit/log/rig.hpp"

namespace sherd::test {
namespace {

using Catch::Contains;
using Image = std::vector<uint8_t>;

std::map<std::string, Image> image_of(sim::SimDisk& disk) {
  std::map<std::string, Image> files;
  for (const FileInfo& file : disk.list()) files[file.name] = disk.contents(file.name);
  return files;
}

/// Why the start is refused. A refusal must leave the disk as it was.
std::string refusal(Rig& rig) {
  rig.stop();
  const auto before = image_of(rig.disk);
  std::string error = error_of([&] { rig.restart(); });
  const bool unchanged = image_of(rig.disk) == before;
  CHECK(unchanged);
  return error;
}

auto names(uint32_t segment, size_t offset) {
  return Contains(fmt::format("simulated-disk/{} is damaged at offset {}:", segment_name(segment), offset));
}

/// Slots 1 to 5, each in one block of its own.
struct FiveBatches : Rig {
  FiveBatches() {
    write(PromiseRecord{ballot(1)});
    for (uint64_t slot = 1; slot <= 5; ++slot) write(entry(slot, 1, 1000));
  }

  void zero(size_t offset, size_t bytes) { disk.overwrite(segment_name(1), offset, Image(bytes)); }
  ByteView part(const Image& image, size_t offset, size_t bytes) { return ByteView(image).subspan(offset, bytes); }
};

}  // namespace

TEST_CASE_METHOD(FiveBatches, "a flipped bit in any sector refuses the start, the last write's and unused ones too") {
  for (size_t sector = 0; sector < 6 * block_bytes; sector += sector_bytes) {
    for (const size_t within : {size_t{0}, randomness.below(sector_bytes), sector_bytes - 12, sector_bytes - 1}) {
      disk.flip_bit(segment_name(1), sector + within);
      REQUIRE_THAT(refusal(*this), names(1, sector));
      disk.flip_bit(segment_name(1), sector + within);
    }
  }
  restart();
  CHECK(read_all().size() == 5);
}

TEST_CASE_METHOD(FiveBatches, "lost sectors ahead of a later write are damage") {
  const size_t batch = GENERATE(0U, 2U, 3U) * block_bytes;
  SECTION("the first") { zero(batch, sector_bytes); }
  SECTION("the last") { zero(batch + 7 * sector_bytes, sector_bytes); }
  SECTION("a whole write") { zero(batch, block_bytes); }
  SECTION("all but one sector of the last write") { zero(batch, 5 * block_bytes - sector_bytes - batch); }
  CHECK_THAT(refusal(*this), names(1, batch));
}

TEST_CASE_METHOD(FiveBatches, "a lost last write is damage once the root knows of it") {
  SECTION("after a clean shutdown") { store->finish(); }
  SECTION("after a promise") { write(PromiseRecord{ballot(2)}); }
  SECTION("after a start that found it") { restart(); }
  zero(4 * block_bytes, block_bytes);
  CHECK_THAT(refusal(*this), names(1, 4 * block_bytes) && Contains("once reached further"));
}

TEST_CASE_METHOD(FiveBatches, "lost writes at the end of a segment are damage") {
  write(entry(6, 1, 200'000));
  write(entry(7, 1, 200'000));
  REQUIRE(!is_blank(disk.contents(segment_name(2)).data()));
  zero(4 * block_bytes, least_segment_bytes - 4 * block_bytes);
  CHECK_THAT(refusal(*this), names(1, 4 * block_bytes) && Contains("does not follow"));
}

TEST_CASE_METHOD(FiveBatches, "intact sectors in the wrong place are damage") {
  const Image image = disk.contents(segment_name(1));
  SECTION("another offset") {
    disk.overwrite(segment_name(1), 4 * block_bytes, part(image, block_bytes, block_bytes));
    CHECK_THAT(refusal(*this), names(1, 4 * block_bytes));
  }
  SECTION("another segment") {
    write(entry(6, 1, 200'000));
    write(entry(7, 1, 200'000));
    disk.overwrite(segment_name(1), 0, disk.contents(segment_name(2)));
    CHECK_THAT(refusal(*this), names(1, 0));
  }
  SECTION("another folder") {
    sim::SimDisk other(randomness);
    format_folder(other, sample_identity(2));
    disk.overwrite("identity", 0, other.contents("identity"));
    CHECK_THAT(refusal(*this), Contains("both missing or damaged"));
  }
}

TEST_CASE_METHOD(FiveBatches, "a missing, short or unreadable segment is damage") {
  const uint32_t segment = GENERATE(1U, 2U);
  SECTION("missing") {
    disk.remove(segment_name(segment));
    CHECK_THAT(refusal(*this), names(segment, 0) && Contains("missing"));
  }
  SECTION("short") {
    disk.truncate(segment_name(segment), 40'000);
    CHECK_THAT(refusal(*this), names(segment, 40'000) && Contains("cut short"));
  }
  SECTION("unreadable") {
    disk.make_unreadable(segment_name(segment), 0);
    CHECK_THAT(refusal(*this), Contains("cannot read simulated-disk/" + segment_name(segment) + " at offset 0"));
  }
}

TEST_CASE_METHOD(FiveBatches, "either copy of the promise may be lost, and is restored") {
  const CapturedLog log;
  push(PromiseRecord{ballot(7)});
  while (durable < 7) step();
  stop();
  const bool a_first = GENERATE(false, true);
  const int how = GENERATE(0, 1, 2, 3);
  for (const char* copy : {a_first ? "root-a" : "root-b", a_first ? "root-b" : "root-a"}) {
    if (how == 0) disk.flip_bit(copy, 30);
    if (how == 1) disk.remove(copy);
    if (how == 2) disk.truncate(copy, 100);
    if (how == 3) disk.make_unreadable(copy, 0);
    restart();
    CHECK(store->take_recovered(sealed_log).promised == ballot(7));
    CHECK(log.count(fmt::format("{} is missing or damaged", copy)) == 1);
  }
}

TEST_CASE_METHOD(FiveBatches, "losing both copies of the promise refuses the start") {
  disk.flip_bit("root-a", 30);
  disk.remove("root-b");
  CHECK_THAT(refusal(*this), Contains("root-a and root-b are both missing or damaged"));
}

TEST_CASE_METHOD(FiveBatches, "root files from an older copy of the folder are noticed") {
  const Image old_root = disk.contents("root-a");
  SECTION("by the run") {
    restart();
    write(entry(6));
  }
  SECTION("by the segments") {
    for (uint64_t slot = 6; slot <= 9; ++slot) write(entry(slot, 1, 200'000));
  }
  disk.overwrite("root-a", 0, old_root);
  disk.overwrite("root-b", 0, old_root);
  CHECK_THAT(refusal(*this), Contains("newer than the root files"));
}

TEST_CASE_METHOD(FiveBatches, "the identity has two copies, and an emptied folder is refused") {
  const CapturedLog log;
  disk.flip_bit("identity", 20);
  CHECK(read_identity(disk) == sample_identity());
  CHECK(log.count("identity is damaged at offset 0") == 1);
  disk.flip_bit("identity", 32 * KiB + 20);
  CHECK_THAT(refusal(*this), Contains("simulated-disk/identity is damaged"));
  disk.wipe();
  CHECK_THAT(refusal(*this), Contains("simulated-disk is not a formatted data folder"));
}

TEST_CASE_METHOD(FiveBatches, "what a newer version wrote is refused by name") {
  const auto rewrite = [&](const char* file, const FolderId& folder, size_t offset, uint8_t value) {
    const SectorChecksum checksum(folder);
    Image sector = disk.contents(file);
    sector.resize(sector_bytes);
    const Stamp stamp = checksum.verify(sector.data(), 0).value();
    sector[offset] = value;
    checksum.seal(sector.data(), 0, stamp);
    disk.overwrite(file, 0, sector);
  };
  const FolderId folder = sample_identity().folder();
  SECTION("the format") {
    rewrite("identity", {}, 12, disk_format_version + 1);
    CHECK_THAT(refusal(*this), Contains("is in disk format version 2, and this Sherd reads version 1"));
  }
  SECTION("a fact") {
    for (const char* copy : {"root-a", "root-b"}) rewrite(copy, folder, 8, 99);
    CHECK_THAT(refusal(*this), Contains("holds facts that this version of Sherd does not know"));
  }
  SECTION("a record") {
    rewrite("log-0000000001", folder,
            encode(BatchHead{.contents = {.summary = {.spans = {{}}}, .record_bytes = {0}}}).size() + 6, 99);
    CHECK_THAT(refusal(*this), Contains("holds a record at offset 0 that this version of Sherd does not know"));
  }
}

TEST_CASE_METHOD(FiveBatches, "damage found by a page read makes that slot unknown, until it is accepted anew") {
  const CapturedLog log;
  const size_t sector = 2 * block_bytes + sector_bytes;
  SECTION("a flipped bit") { disk.flip_bit(segment_name(1), sector + 9); }
  SECTION("a lost sector") { zero(sector, sector_bytes); }
  SECTION("a sector that cannot be read") { disk.make_unreadable(segment_name(1), sector); }
  SECTION("another run's sector") {
    const SectorChecksum checksum(sample_identity().folder());
    Image image = disk.contents(segment_name(1));
    Stamp stamp = checksum.verify(&image[sector], sector).value();
    stamp.run = stamp.run - 1;
    checksum.seal(&image[sector], sector, stamp);
    disk.overwrite(segment_name(1), 0, image);
  }
  const Page page = read(1);
  CHECK(page.unknown == std::vector{Slot(3)});
  CHECK(slots_of(page.entries) == std::vector<uint64_t>{1, 2, 4, 5});
  CHECK(log.count("log-0000000001 is damaged at offset 8192") == 1);

  write(entry(3, 2));
  CHECK(same(read_all().at(2), entry(3, 2)));
}

}  // namespace sherd::test
