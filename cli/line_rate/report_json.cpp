#include <nlohmann/json.hpp>

#include "cli/line_rate/report.hpp"
#include "node/config/spellings.hpp"

namespace sherd::line_rate {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json json_of(const Traffic& traffic) {
  return {{"packets", traffic.packets}, {"fragments", traffic.fragments}, {"udp_bytes", traffic.bytes}};
}

Json json_of(const Flow& flow) {
  return {{"sent", json_of(flow.sent)},
          {"arrived", json_of(flow.arrived)},
          {"wire_bytes", flow.wire_bytes},
          {"packets_per_second", flow.packets_per_second},
          {"wire_bits_per_second", flow.wire_bits_per_second},
          {"link_share", or_null(flow.link_share)}};
}

Json json_of(const Cost& cost) {
  return {{"cycles", cost.cycles},
          {"per_wire_byte", cost.per_wire_byte},
          {"per_packet", cost.per_packet},
          {"per_value", cost.per_value}};
}

Json json_of(const Side& side, const Tally& tally) {
  Json stages;
  for (size_t step = 0; step < side.stages.size(); ++step) {
    stages[std::string(step_names.at(step))] = json_of(side.stages[step]);
  }
  return {{"stages", stages},
          {"total", json_of(side.total)},
          {"dataplane_thread", json_of(side.dataplane_thread)},
          {"harness", json_of(side.harness)},
          {"timing", json_of(side.timing)},
          {"cycles_per_reading", side.cycles_per_lap},
          {"cycles_per_second", side.cycles_per_second},
          {"busy", side.busy},
          {"displaced", side.displaced},
          {"projected_cores_to_fill_link", or_null(side.cores_to_fill_link)},
          {"stray_datagrams", tally.port.strays}};
}

Json settings_of(const Options& options) {
  const Workload& workload = options.workload;
  const PortSettings& port = options.leader_port;
  return {{"driver", config::spell(config::drivers, port.driver)},
          {"mtu", port.mtu},
          {"vlan", port.vlan},
          {"queues", port.queues},
          {"offloads", port.offloads},
          {"link_bits_per_second", or_null(options.link_bits_per_second)},
          {"nodes", workload.shape.nodes},
          {"threshold", workload.shape.threshold},
          {"scheme", config::spell(config::schemes, workload.shape.scheme)},
          {"value_bytes", workload.value_bytes},
          {"batch_values", workload.batch_values},
          {"in_flight", workload.in_flight},
          {"ends", options.folded()             ? "one thread"
                   : options.ends == Ends::both ? "two threads"
                                                : "two processes"},
          {"leader_core", or_null(options.leader_core)},
          {"voters_core", or_null(options.voters_core)},
          {"sharing_cores", options.sharing_cores}};
}

}  // namespace

std::string report_as_json(const Options& options, const Measurement& measurement) {
  const Figures figures = work_out(options, measurement);
  Json checks;
  for (const Check& check : measurement.checks) {
    checks[check.name] = {{"passed", check.passed}, {"finding", check.finding}};
  }
  const Json json{{"version", SHERD_VERSION},
                  {"passed", std::ranges::all_of(measurement.checks, &Check::passed)},
                  {"disk", false},
                  {"virtual_port", options.virtual_port()},
                  {"labels", figures.labels},
                  {"warnings", figures.warnings},
                  {"settings", settings_of(options)},
                  {"seconds", figures.seconds},
                  {"ramp_batches", measurement.ramp_batches},
                  {"committed",
                   {{"batches", measurement.batches},
                    {"values", figures.values},
                    {"batches_per_second", figures.batches_per_second},
                    {"values_per_second", figures.values_per_second},
                    {"value_bits_per_second", figures.value_bits_per_second}}},
                  {"to_voters", json_of(figures.to_voters)},
                  {"to_leader", json_of(figures.to_leader)},
                  {"lost_fragments", figures.lost_fragments},
                  {"repeated_fragments", measurement.leader.port.repeats},
                  {"leader", json_of(figures.leader, measurement.leader)},
                  {"voters", json_of(figures.voters, measurement.voters)},
                  {"checks", checks}};
  return json.dump(2);
}

}  // namespace sherd::line_rate
