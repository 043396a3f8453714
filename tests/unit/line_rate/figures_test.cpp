// The arithmetic and the labels, on counts that are made up.
#include "cli/line_rate/figures.hpp"

#include <catch2/catch.hpp>

#include "cli/line_rate/flags.hpp"
#include "cli/line_rate/report.hpp"

using namespace sherd;
using namespace sherd::line_rate;
using Catch::Contains;

namespace {

constexpr size_t at(Step step) { return static_cast<size_t>(step); }

/// Two seconds of a saturated 10 GbE link, which carries 812,743 full frames a second, seen by counters of 2 GHz.
struct FullLink {
  FullLink() {
    constexpr uint64_t packets = 2 * 812'743;
    counted.leader = counted.voters = {.clock_nanoseconds = 2'000'000'000, .clock_cycles = 4'000'000'000};
    counted.voters.port.received = {packets, packets * 1472, packets};
    counted.leader.port.sent = {packets + 500, (packets + 500) * 1472, packets + 500};
  }

  Options options = options_from({.driver = PortDriver::pci,
                                  .device = "a",
                                  .far_device = "b",
                                  .leader_core = 0,
                                  .voters_core = 1,
                                  .link_speed = 10e9});
  Measurement counted{.batches = 1000};
};

}  // namespace

TEST_CASE_METHOD(FullLink, "the share of the link is of what arrived, with preamble, gap and checksum") {
  const Figures figures = work_out(options, counted);
  CHECK(*figures.to_voters.link_share == Approx(1));
  CHECK(figures.to_voters.packets_per_second == 812'743);
  CHECK(figures.lost_fragments == 500);
  CHECK(figures.values_per_second == 32'000);
  CHECK(figures.value_bits_per_second == 32'000 * 1024 * 8);
  CHECK(figures.warnings.empty());

  options.leader_port.vlan = 7;
  CHECK(*work_out(options, counted).to_voters.link_share == Approx(1542.0 / 1538));
  options.link_bits_per_second.reset();
  CHECK(!work_out(options, counted).to_voters.link_share);
}

TEST_CASE_METHOD(FullLink, "the total has the workers' cycles, and neither the harness's nor the stopwatch's") {
  Tally& leader = counted.leader;
  leader.cycles_per_lap = 30;
  leader.cycles[at(Step::seal)] = 2'030'000'000;
  leader.laps[at(Step::seal)] = 1'000'000;
  leader.cycles[at(Step::link)] = 20;
  leader.laps[at(Step::link)] = 1;
  leader.cycles[at(Step::harness)] = 170'000'000;
  leader.worker_cycles = 3'000'000'000;

  const Side side = work_out(options, counted).leader;
  CHECK(side.stages[at(Step::seal)].cycles == 2'000'000'000);
  CHECK(side.stages[at(Step::deal)].cycles == 3'000'000'000);
  CHECK(side.stages[at(Step::link)].cycles == 0);
  CHECK(side.total.cycles == 5'000'000'000);
  CHECK(side.total.per_wire_byte == Approx(2));
  CHECK(side.total.per_packet == Approx(2 * 1538));
  CHECK(side.dataplane_thread.cycles == 2'000'000'000);
  CHECK(side.timing.cycles == 30'000'020);
  CHECK(side.busy == Approx(0.55));
  CHECK(*side.cores_to_fill_link == Approx(1.25));
}

TEST_CASE_METHOD(FullLink, "every report says that there is no disk, and only a NIC's lacks the other label") {
  options.leader_port.driver = GENERATE(PortDriver::pci, PortDriver::ring, PortDriver::memif, PortDriver::vdev);
  for (const std::string& report : {report_as_table(options, counted), report_as_json(options, counted)}) {
    CHECK_THAT(report, Contains("Without the disk"));
    CHECK((report.find("not line rate") == std::string::npos) == (options.leader_port.driver == PortDriver::pci));
  }
}

TEST_CASE_METHOD(FullLink, "a failed check shows in both reports") {
  counted.checks = {{"stored", true, "all there"}, {"authentic", false, "one forged"}};
  CHECK_THAT(report_as_table(options, counted), Contains("ok      all there") && Contains("FAILED  one forged"));
  CHECK_THAT(report_as_json(options, counted), Contains("\n  \"passed\": false"));
}

TEST_CASE_METHOD(FullLink, "what spoils the figures is warned of") {
  std::string warning;
  SECTION("a shared core") {
    counted.voters.displaced_nanoseconds = 500'000'000;
    warning = "kept from its core for 25%";
  }
  SECTION("repeats") {
    counted.leader.port.repeats = counted.leader.port.sent.fragments / 10;
    warning = "10.0% of the fragments";
  }
  SECTION("voters that cannot keep up") {
    counted.voters.cycles[at(Step::open)] = 3'900'000'000;
    warning = "the busier end";
  }
  SECTION("a link that is faster than stated") {
    options.link_bits_per_second = 1e9;
    warning = "--link-speed";
  }
  const std::vector<std::string> warnings = work_out(options, counted).warnings;
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front(), Contains(warning));
}

TEST_CASE("a link's speed is in bits, and has a unit") {
  CHECK(parse_link_speed("25G") == 25e9);
  CHECK(parse_link_speed("2.5GbE") == 2.5e9);
  CHECK(parse_link_speed("100 Mbit/s") == 100e6);
  for (const char* text : {"", "25", "G", "25GB", "25T", "0G", "-1G", "1e3G", "infG", "nanG"}) {
    CAPTURE(text);
    CHECK(!parse_link_speed(text));
  }
}

TEST_CASE("a stopwatch keeps the turns that worked, and nothing between turns") {
  Stopwatch watch;
  for (const bool worked : {true, false, true}) {
    watch.start(1000);
    watch.lap(Step::receive, 1010);
    watch.lap(Step::open, 1110);
    watch.finish(Step::protocol, worked, 1111);
  }
  CHECK(watch.totals().cycles[at(Step::receive)] == 20);
  CHECK(watch.totals().cycles[at(Step::open)] == 200);
  CHECK(watch.totals().cycles[at(Step::protocol)] == 2);
  CHECK(watch.totals().laps[at(Step::open)] == 2);
}

TEST_CASE("the ports' settings reach both ends") {
  const Options options = options_from({.driver = PortDriver::vdev,
                                        .device = "near",
                                        .far_device = "far",
                                        .mtu = 9000,
                                        .vlan = 12,
                                        .queues = 4,
                                        .no_offloads = true,
                                        .eal_arguments = {"--no-huge"}});
  CHECK(options.leader_port.device == "near");
  CHECK(options.voters_port.device == "far");
  for (const PortSettings& port : {options.leader_port, options.voters_port}) {
    CHECK((port.driver == PortDriver::vdev && port.mtu == 9000 && port.vlan == 12 && port.queues == 4));
    CHECK((!port.offloads && port.eal_arguments == std::vector<std::string>{"--no-huge"}));
  }
}
