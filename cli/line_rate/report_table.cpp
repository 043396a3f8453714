#include <fmt/core.h>

#include "cli/console.hpp"
#include "cli/line_rate/report.hpp"
#include "node/config/spellings.hpp"

namespace sherd::line_rate {
namespace {

/// Such as "12.3 Mbit/s".
std::string scaled(double amount, std::string_view unit) {
  for (const std::string_view prefix : {"", "k", "M"}) {
    if (amount < 1000) return fmt::format("{:.4g} {}{}", amount, prefix, unit);
    amount /= 1000;
  }
  return fmt::format("{:.4g} G{}", amount, unit);
}

std::string heading(const Options& options, const Figures& figures) {
  const Workload& workload = options.workload;
  const Shape& shape = workload.shape;
  std::string text = fmt::format("{} port, MTU {}; n={}, t={}, {}; {} of {} in a batch, {} in flight\n",
                                 config::spell(config::drivers, options.leader_port.driver), options.leader_port.mtu,
                                 shape.nodes, shape.threshold, config::spell(config::schemes, shape.scheme),
                                 cli::count_of(workload.batch_values, "value"),
                                 cli::count_of(workload.value_bytes, "byte"), workload.in_flight);
  for (const std::string& label : figures.labels) text += label + "\n";
  return text;
}

std::string flow_row(std::string_view name, const Flow& flow, const Options& options) {
  std::string text = fmt::format("{:<14}{:>18}{:>16} on the wire", name, scaled(flow.packets_per_second, "packets/s"),
                                 scaled(flow.wire_bits_per_second, "bit/s"));
  if (flow.link_share) {
    text += fmt::format(", {}{:.1f}% of {}", options.virtual_port() ? "which would be " : "", 100 * *flow.link_share,
                        scaled(*options.link_bits_per_second, "bit/s"));
  }
  return text + "\n";
}

std::string rates(const Options& options, const Measurement& measurement, const Figures& figures) {
  return fmt::format("{:<14}{:>18}{:>16} of values, {} in {:.3f} s\n", "Committed",
                     scaled(figures.values_per_second, "values/s"), scaled(figures.value_bits_per_second, "bit/s"),
                     figures.values, figures.seconds) +
         flow_row("To the voters", figures.to_voters, options) + flow_row("To the leader", figures.to_leader, options) +
         fmt::format("{:<14}{} sent, {} lost, {} repeated\n", "Fragments", figures.to_voters.sent.fragments,
                     figures.lost_fragments, measurement.leader.port.repeats);
}

std::string cost_row(std::string_view name, const Cost& leader, const Cost& voters) {
  const auto cells = [](const Cost& cost) {
    return fmt::format("{:>12.3f}{:>10.0f}{:>12.1f}", cost.per_wire_byte, cost.per_packet, cost.per_value);
  };
  return fmt::format("{:<22}{}{}\n", name, cells(leader), cells(voters));
}

std::string costs(const Options& options, const Figures& figures) {
  const Side& leader = figures.leader;
  const Side& voters = figures.voters;
  std::string text = fmt::format("{:<22}{:>34}{:>34}\n", "", "Leader", "Voters, together");
  text +=
      fmt::format("{0:<22}{1:>12}{2:>10}{3:>12}{1:>12}{2:>10}{3:>12}\n", "Cycles per", "wire byte", "packet", "value");
  for (size_t step = 0; step < leader.stages.size(); ++step) {
    text += cost_row(fmt::format("  {}", step_names.at(step)), leader.stages[step], voters.stages[step]);
  }
  text += cost_row("Total", leader.total, voters.total);
  if (!options.sharing_cores.empty()) {
    text += cost_row("  dataplane's thread", leader.dataplane_thread, voters.dataplane_thread);
  }
  text += cost_row("Left out: harness", leader.harness, voters.harness);
  text += cost_row("Left out: timing", leader.timing, voters.timing);
  text += fmt::format("{:<22}{:>33.0f}%{:>33.0f}%\n", "Busy", 100 * leader.busy, 100 * voters.busy);
  text += fmt::format("{:<22}{:>34}{:>34}\n", "Cycle counter", scaled(leader.cycles_per_second, "Hz"),
                      scaled(voters.cycles_per_second, "Hz"));
  if (leader.cores_to_fill_link && voters.cores_to_fill_link) {
    text += fmt::format("{:<28}{:>28.2f}{:>34.2f}\n", "Projected cores, full link", *leader.cores_to_fill_link,
                        *voters.cores_to_fill_link);
  }
  return text;
}

}  // namespace

std::string report_as_table(const Options& options, const Measurement& measurement) {
  const Figures figures = work_out(options, measurement);
  std::string text =
      heading(options, figures) + "\n" + rates(options, measurement, figures) + "\n" + costs(options, figures);
  for (const Check& check : measurement.checks) {
    text += fmt::format("\n{:<8}{}", check.passed ? "ok" : "FAILED", check.finding);
  }
  for (const std::string& warning : figures.warnings) text += "\nwarning " + warning;
  return text;
}

}  // namespace sherd::line_rate
