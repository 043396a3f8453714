// Figures, plots, findings, and the description of the hardware.
#include "cli/bench/report.hpp"

#include <cmath>

#include "cli/bench/figures.hpp"
#include "cli/bench/plot.hpp"
#include "tests/unit/tls/scratch.hpp"

namespace sherd::cli::bench {
namespace {

using Catch::Contains;

TEST_CASE("figures are short, and change their unit where they round up") {
  CHECK(show_count(999) == "999");
  CHECK(show_count(1'234'567.4) == "1,234,567");
  CHECK(show_bytes(1000) == "1000 B");
  CHECK(show_bytes(100'000) == "97.7 KiB");
  CHECK(show_seconds(0.0009999) == "1 ms");
  CHECK(show_seconds(0.00125) == "1.25 ms");
  CHECK(show_seconds(3600) == "3600 s");
  CHECK(show_briefly(250'000) == "250k");
}

TEST_CASE("ticks are round, and span the data") {
  CHECK(ticks_for(40, 57'700, false) == std::vector<double>{0, 1e4, 2e4, 3e4, 4e4, 5e4, 6e4});
  CHECK(ticks_for(50, 100'000, true) == std::vector<double>{10, 100, 1000, 1e4, 1e5});
  CHECK(ticks_for(10, 10, true) == std::vector<double>{10, 100});
  CHECK(ticks_for(HUGE_VAL, 0, false).back() == 1);
}

TEST_CASE("a plot leaves gaps for what it cannot place, and escapes its text") {
  Plot plot{"<b>", {"x", show_briefly}, {"y", show_briefly, true}};
  CHECK_THAT(draw_svg(plot), !Contains("nan") && !Contains("inf") && !Contains("<b>") && Contains("&#60;b&#62;"));
  plot.series = {{"line", {{0, 1}, {1, 10}, {2, 0}, {3, NAN}, {4, 100}}}};
  CHECK_THAT(draw_svg(plot), Contains("M74.0 284.0L183.5 170.0M512.0 56.0\""));
}

TEST_CASE("a capacity that the generator bounded is only a lower bound") {
  Report report;
  report.runs = {Run{{50, 1000, 1}, 1}, Run{{50, 1020, 1}, 1}};
  report.capacities = {{50, 0, 1, true}};
  CHECK_THAT(format_text(report), Contains("Capacity at 50 B: 1,000 requests") && !Contains("generator"));
  report.runs[1].tally.send_lag.record(1s);
  CHECK_THAT(format_text(report), Contains("at least 1,000") && Contains("In run 2 the generator was the limit"));
  CHECK_THAT(format_json(report), Contains("\"generator_limited\": true"));
}

TEST_CASE("an outage without errors is reported, and a light load's silence is not") {
  const Instant start{1s};
  Report report;
  Run& run = report.runs.emplace_back(Run{{50, 1, 1}, 1, 0, {{start, start, start + 2s, start + 3s, 100ms}, 2}});
  CHECK(findings_of(report).empty());
  run.tally.offered = 2000;
  CHECK_THAT(format_text(report), Contains("Nothing succeeded for 2 s"));
}

TEST_CASE("hardware is read from /proc and /sys, and may be missing") {
  const testing::ScratchFolder root;
  CHECK(read_hardware(root.path()).logical_cpus == 0);
  for (const char* folder :
       {"proc", "etc", "sys/class/net/lo", "sys/class/net/e0/device", "sys/block/loop0", "sys/block/nvme0n1/device"}) {
    std::filesystem::create_directories(root.path() / folder);
  }
  root.write("proc/cpuinfo",
             "processor\t: 0\nmodel\t: 1\nmodel name\t: Chip: 9\nflags\t: vaes avx2\n\nprocessor\t: 1\n");
  root.write("proc/meminfo", "MemTotal:     2048 kB\n");
  root.write("etc/os-release", "NAME=x\nPRETTY_NAME=\"Debian 12\"\n");
  root.write("sys/class/net/e0/speed", "-1\n");
  root.write("sys/class/net/e0/mtu", "9000\n");
  std::filesystem::create_symlink("../drivers/ice", root.path() / "sys/class/net/e0/device/driver");
  root.write("sys/block/nvme0n1/size", "4\n");
  root.write("sys/block/nvme0n1/device/model", "Fast disk   \n");

  const Hardware hardware = read_hardware(root.path());
  CHECK(hardware.cpu == "Chip: 9");
  CHECK(hardware.logical_cpus == 2);
  CHECK(hardware.cpu_features == std::vector<std::string>{"avx2", "vaes"});
  CHECK(hardware.memory_bytes == 2 * MiB);
  CHECK(hardware.system == "Debian 12");
  REQUIRE(hardware.nics.size() == 1);
  CHECK(hardware.nics[0].driver == "ice");
  CHECK(hardware.nics[0].megabits == 0);
  CHECK(hardware.nics[0].mtu == 9000);
  REQUIRE(hardware.disks.size() == 1);
  CHECK(hardware.disks[0].model == "Fast disk");
  CHECK(hardware.disks[0].bytes == 2048);
}

}  // namespace
}  // namespace sherd::cli::bench
