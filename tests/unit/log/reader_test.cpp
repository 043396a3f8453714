// The way in for salvage, and folders that a node would not start on.
#include <catch2/catch.hpp>

#include "controlplane/log/log_reader.hpp"
#include "controlplane/log/sector.hpp"
#include "tests/unit/log/rig.hpp"

namespace sherd::test {
namespace {

using Catch::Contains;
using Slots = std::vector<uint64_t>;

Slots chosen_in(Page page) {
  std::erase_if(page.entries, [](const StoredEntry& each) { return !each.chosen; });
  return slots_of(page.entries);
}

/// Slot 2 is accepted twice, the second time in the third block.
struct Salvaged : Rig {
  Salvaged() {
    write(entry(1));
    push(commit(1));
    write(entry(2));
    write(entry(2, 2));
    write(entry(3, 2));
    push(commit(3, 2));
    write(entry(9000, 2));
  }
  const CapturedLog log;
};

}  // namespace

TEST_CASE_METHOD(Salvaged, "a reader gives what a node would, and writes nothing") {
  stop();
  disk.flip_bit(segment_name(1), 3 * block_bytes + 200);
  disk.remove("root-a");
  disk.fail_writes(true);
  LogReader reader(disk);
  CHECK(reader.identity() == sample_identity());
  CHECK(reader.trustworthy());
  CHECK(reader.recovered(sealed_log).damaged == std::vector{Slot(3)});
  const Page page = reader.read(sealed_log, Slot(1), Slot(UINT64_MAX));
  CHECK(chosen_in(page) == Slots{1, 2});
  CHECK(same(page.entries.at(1), entry(2, 2)));
  CHECK(page.unknown == std::vector{Slot(3)});
  CHECK(slots_of(reader.read(sealed_log, Slot(4), Slot(UINT64_MAX)).entries) == Slots{9000});
  CHECK(std::ranges::count(disk.list(), "root-a", &FileInfo::name) == 0);
}

TEST_CASE_METHOD(Salvaged, "a reader goes on past a loss, and does not call a replaced entry chosen") {
  if (GENERATE(false, true)) write(floor_at(5, false));
  stop();
  disk.overwrite(segment_name(1), 2 * block_bytes, std::vector<uint8_t>(block_bytes + sector_bytes));
  LogReader reader(disk);
  CHECK_FALSE(reader.trustworthy());
  const Page page = reader.read(sealed_log, Slot(1), Slot(3));
  CHECK(same(page.entries.at(1), entry(2, 1)));
  CHECK(chosen_in(page) == Slots{1});
  CHECK(slots_of(reader.read(sealed_log, Slot(9000), Slot(9000)).entries) == Slots{9000});
}

TEST_CASE_METHOD(Salvaged, "a reader serves a folder that has lost files") {
  stop();
  SECTION("both roots") {
    disk.remove("root-a");
    disk.remove("root-b");
  }
  SECTION("a segment") { disk.remove(segment_name(2)); }
  SECTION("the end of one") { disk.truncate(segment_name(1), 5 * block_bytes + 7); }
  LogReader reader(disk);
  CHECK_FALSE(reader.trustworthy());
  CHECK(slots_of(reader.read(sealed_log, Slot(1), Slot(3)).entries) == Slots{1, 2, 3});
}

TEST_CASE_METHOD(Salvaged, "a condemned folder stops its node for good, and can still be read") {
  rings->condemnations.push(Condemnation{"t1 remembers more"});
  push(entry(4));
  const auto says_so = Contains("t1 remembers more. This node must never vote again");
  CHECK_THAT(error_of([&] { settle(); }), says_so);
  CHECK(durable == 5);
  disk.remove(GENERATE("root-a", "root-b"));
  CHECK_THAT(error_of([&] { restart(); }), says_so);
  LogReader reader(disk);
  CHECK_FALSE(reader.trustworthy());
  CHECK(chosen_in(reader.read(sealed_log, Slot(1), Slot(9))) == Slots{1, 2, 3});
}

TEST_CASE("any bytes under a valid checksum are read or refused") {
  const CapturedLog log;
  const SectorChecksum checksum(sample_identity().folder());
  size_t refused = 0;
  constexpr uint64_t trials = 1500;
  for (uint64_t seed = 1; seed <= trials; ++seed) {
    Rig rig(seed);
    rig.write(entry(1));
    rig.write(floor_at(2, false));
    rig.write(entry(3));
    rig.push(commit(3));
    rig.write(entry(4));
    rig.stop();
    const bool in_root = seed % 3 == 0;
    if (in_root) rig.disk.remove("root-b");
    const std::string file = in_root ? "root-a" : segment_name(1);
    const size_t at = in_root ? 0 : rig.randomness.below(3) * block_bytes + rig.randomness.below(2) * 7 * sector_bytes;
    std::vector<uint8_t> image = rig.disk.contents(file);
    Stamp stamp = checksum.verify(&image[at], at).value();
    image[at + rig.randomness.below(sector_payload_bytes)] = rig.randomness.draw<uint8_t>();
    if (seed % 10 == 1) (seed % 20 == 1 ? stamp.count : stamp.index) = rig.randomness.draw<uint8_t>();
    checksum.seal(&image[at], at, stamp);
    rig.disk.overwrite(file, at, ByteView(image).subspan(at, sector_bytes));

    REQUIRE(LogReader(rig.disk).read(sealed_log, Slot(1), Slot(9)).first == Slot(1));
    if (error_of([&] { rig.restart(); }) != "no error") {
      ++refused;
      continue;
    }
    rig.write(entry(rig.read(1).highest.value + 1));
    REQUIRE(rig.durable == 1);
  }
  CHECK(refused > trials / 20);
  CHECK(refused < trials);
}

}  // namespace sherd::test
