#include "cli/line_rate/figures.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>

#include "dataplane/dpdk/frame.hpp"

namespace sherd::line_rate {
namespace {

constexpr size_t preamble_bytes = 8;
constexpr size_t frame_check_bytes = 4;
constexpr size_t gap_bytes = 12;
constexpr size_t vlan_tag_bytes = 4;
/// Beyond these parts of a run, its figures come with a warning.
constexpr double tolerable_displacement = 0.02;
constexpr double tolerable_repeats = 0.01;
constexpr double saturated = 0.9;

double ratio(auto amount, auto per) { return per == 0 ? 0 : static_cast<double>(amount) / static_cast<double>(per); }

Flow flow_of(const Traffic& sent, const Traffic& arrived, const Options& options, double seconds) {
  Flow flow{sent, arrived, arrived.bytes + arrived.packets * wire_overhead_bytes(options.leader_port.vlan != 0)};
  flow.packets_per_second = ratio(arrived.packets, seconds);
  flow.wire_bits_per_second = ratio(8 * flow.wire_bytes, seconds);
  if (options.link_bits_per_second) flow.link_share = flow.wire_bits_per_second / *options.link_bits_per_second;
  return flow;
}

Side side_of(const Tally& tally, const Options& options, const Figures& figures) {
  const auto cost = [&](uint64_t cycles) {
    return Cost{cycles, ratio(cycles, figures.to_voters.wire_bytes), ratio(cycles, figures.to_voters.arrived.packets),
                ratio(cycles, figures.values)};
  };
  Side side{.cycles_per_lap = tally.cycles_per_lap,
            .cycles_per_second = 1e9 * ratio(tally.clock_cycles, tally.clock_nanoseconds),
            .displaced = ratio(tally.displaced_nanoseconds, tally.clock_nanoseconds)};
  uint64_t own = 0;
  uint64_t timing = 0;
  for (size_t index = 0; index < step_count; ++index) {
    const uint64_t for_laps = std::min(tally.cycles[index], tally.laps[index] * tally.cycles_per_lap);
    const uint64_t cycles = tally.cycles[index] - for_laps;
    timing += for_laps;
    const auto step = static_cast<Step>(index);
    if (step == Step::harness) {
      side.harness = cost(cycles);
      continue;
    }
    own += cycles;
    if (options.workload.stages) side.stages.push_back(cost(cycles + (step == Step::deal ? tally.worker_cycles : 0)));
  }
  side.total = cost(own + tally.worker_cycles);
  side.dataplane_thread = cost(own);
  side.timing = cost(timing);
  side.busy = ratio(own + side.harness.cycles + timing, tally.clock_cycles);
  if (options.link_bits_per_second) {
    side.cores_to_fill_link =
        ratio(side.total.per_wire_byte * *options.link_bits_per_second / 8, side.cycles_per_second);
  }
  return side;
}

std::vector<std::string> labels_for(const Options& options) {
  std::vector<std::string> labels{"Without the disk: every vote is given at once, and there is no sidecar or client."};
  if (options.virtual_port()) {
    labels.emplace_back("On a virtual port: this is not line rate, and no NIC's driver is measured.");
  }
  if (options.folded()) labels.emplace_back("Both ends took turns on one thread, so the rates are those of the pair.");
  return labels;
}

std::vector<std::string> warnings_for(const Options& options, const Measurement& measurement, const Figures& figures) {
  std::vector<std::string> warnings;
  if (const double displaced = std::max(figures.leader.displaced, figures.voters.displaced);
      displaced > tolerable_displacement) {
    warnings.push_back(
        fmt::format("A thread was kept from its core for {:.0f}% of the run, which lowers the rates and inflates the "
                    "cycles. Give each end an idle core.",
                    100 * displaced));
  }
  if (const double repeats = ratio(measurement.leader.port.repeats, figures.to_voters.sent.fragments);
      repeats > tolerable_repeats) {
    warnings.push_back(fmt::format(
        "{:.1f}% of the fragments were repeats, whose cycles are counted too. A lower --in-flight may avoid them.",
        100 * repeats));
  }
  if (!options.folded() && figures.voters.busy > saturated && figures.voters.busy > figures.leader.busy) {
    warnings.emplace_back("The voters' one thread was the busier end, so the leader may be able to go faster.");
  }
  if (!options.virtual_port() && figures.to_voters.link_share.value_or(0) > 1) {
    warnings.emplace_back("More arrived than the stated link can carry. Check --link-speed.");
  }
  return warnings;
}

}  // namespace

std::optional<double> parse_link_speed(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  std::string_view unit(end, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (error != std::errc{} || unit.empty()) return std::nullopt;
  const int prefix = std::toupper(static_cast<unsigned char>(unit.front()));
  // "GB" would be bytes.
  constexpr auto endings = std::to_array<std::string_view>({"", "b", "bE", "bit", "bit/s", "b/s", "bps"});
  if ((prefix != 'G' && prefix != 'M') || std::ranges::count(endings, unit.substr(1)) == 0) return std::nullopt;
  const double speed = number * (prefix == 'G' ? 1e9 : 1e6);
  return speed >= 1e6 && speed <= 1e13 ? std::optional(speed) : std::nullopt;
}

/// A sealed datagram is never so short that its frame is padded.
size_t wire_overhead_bytes(bool tagged) {
  return preamble_bytes + udp_headers_bytes + (tagged ? vlan_tag_bytes : 0) + frame_check_bytes + gap_bytes;
}

Figures work_out(const Options& options, const Measurement& measurement) {
  const PortCounts& near = measurement.leader.port;
  const PortCounts& far = measurement.voters.port;
  Figures figures{.seconds = ratio(measurement.leader.clock_nanoseconds, 1e9),
                  .values = measurement.batches * options.workload.batch_values};
  figures.values_per_second = ratio(figures.values, figures.seconds);
  figures.batches_per_second = ratio(measurement.batches, figures.seconds);
  figures.value_bits_per_second = ratio(8 * figures.values * options.workload.value_bytes, figures.seconds);
  figures.to_voters = flow_of(near.sent, far.received, options, figures.seconds);
  figures.to_leader = flow_of(far.sent, near.received, options, figures.seconds);
  // A needless repeat from the ramp may arrive after the count has begun.
  figures.lost_fragments = near.sent.fragments - std::min(near.sent.fragments, far.received.fragments);
  figures.leader = side_of(measurement.leader, options, figures);
  figures.voters = side_of(measurement.voters, options, figures);
  figures.labels = labels_for(options);
  figures.warnings = warnings_for(options, measurement, figures);
  return figures;
}

}  // namespace sherd::line_rate
