#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/bench/report.hpp"

namespace sherd::cli::bench {
namespace {

using Json = nlohmann::ordered_json;

/// Raised when a field goes or changes its meaning.
constexpr int format_version = 1;

Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json or_null(uint64_t number) { return number == 0 ? Json() : Json(number); }

double rounded(double number, double parts) { return std::round(number * parts) / parts; }
double microseconds_of(Duration time) { return static_cast<double>(time.count()) / 1000; }

Json json_of(const Histogram& latency) {
  if (latency.count() == 0) return nullptr;
  return {{"count", latency.count()},
          {"min", microseconds_of(latency.least())},
          {"mean", microseconds_of(latency.mean())},
          {"stddev", microseconds_of(latency.deviation())},
          {"p50", microseconds_of(latency.percentile(50))},
          {"p90", microseconds_of(latency.percentile(90))},
          {"p99", microseconds_of(latency.percentile(99))},
          {"p999", microseconds_of(latency.percentile(99.9))},
          {"max", microseconds_of(latency.most())}};
}

Json curve_of(const Histogram& latency) {
  if (latency.count() == 0) return nullptr;
  Json times = Json::array();
  for (const double percent : curve_percents) times.push_back(microseconds_of(latency.percentile(percent)));
  return {{"percent", curve_percents}, {"latency_us", times}};
}

Json timeline_of(const Tally& tally) {
  const auto column = [&](Json (*cell)(const Interval&)) {
    Json cells = Json::array();
    for (const Interval& interval : tally.timeline) cells.push_back(cell(interval));
    return cells;
  };
  const auto mean = [](const Interval& interval) {
    if (interval.succeeded == 0) return Json();
    return Json(std::round(interval.latency_sum_ns / static_cast<double>(interval.succeeded)) / 1000);
  };
  const auto worst = [](const Interval& interval) {
    return interval.succeeded == 0 ? Json() : Json(microseconds_of(interval.worst_latency));
  };
  return {{"interval_s", seconds_of(tally.window.interval)},
          {"offered", column([](const Interval& interval) { return Json(interval.offered); })},
          {"ok", column([](const Interval& interval) { return Json(interval.succeeded); })},
          {"errors", column([](const Interval& interval) { return Json(interval.failed); })},
          {"mean_us", column(mean)},
          {"max_us", column(worst)}};
}

Json json_of(const Run& run) {
  const Tally& tally = run.tally;
  const Histogram latency = tally.latency();
  const bool open = run.load.rate.has_value();
  Json errors = Json::object();
  for (size_t kind = 0; kind < failure_names.size(); ++kind) {
    errors[std::string(failure_names[kind])] = tally.failures[kind];
  }
  return {{"loop", open ? "open" : "closed"},
          {"value_bytes", run.load.value_bytes},
          {"rate_per_s", or_null(run.load.rate.value_or(0))},
          {"pipeline", run.load.pipeline},
          {"start_unix_s", run.start_unix},
          {"duration_s", seconds_of(run.length())},
          {"cut_short", run.cut_short},
          {"offered", tally.offered},
          {"ok", tally.succeeded()},
          {"errors", errors},
          {"first_error", or_null(tally.first_error)},
          {"disconnects", tally.disconnects},
          {"offered_per_s", rounded(run.offered_per_second(), 1e3)},
          {"throughput_per_s", rounded(run.throughput_per_second(), 1e3)},
          {"shortfall", open ? Json(rounded(run.shortfall(), 1e6)) : Json()},
          {"sustained", open ? Json(run.sustained()) : Json()},
          {"longest_silence_s", seconds_of(run.longest_silence())},
          {"latency_us", json_of(latency)},
          {"read_latency_us", json_of(tally.reads)},
          {"write_latency_us", json_of(tally.writes)},
          {"latency_curve", curve_of(latency)},
          {"generator",
           {{"limit", or_null(name_of(run.generator_limit()))},
            {"cpu", rounded(run.effort.cpu, 1e3)},
            {"busy", rounded(run.effort.busy, 1e3)},
            {"held_back", rounded(run.effort.held_back, 1e3)},
            {"send_lag_us", json_of(tally.send_lag)}}},
          {"timeline", timeline_of(tally)}};
}

Json json_of(const Capacity& capacity, const Report& report) {
  const auto rate = [&](std::optional<size_t> run) { return run ? Json(*report.runs[*run].load.rate) : Json(); };
  return {{"value_bytes", capacity.value_bytes},
          {"capacity_per_s", rate(capacity.sustained)},
          {"unsustained_per_s", rate(capacity.unsustained)},
          {"run", capacity.sustained ? Json(*capacity.sustained) : Json()},
          {"converged", capacity.converged},
          {"window_too_short", capacity.window_too_short},
          {"generator_limited", report.generator_limited(capacity)}};
}

Json json_of(const Plan& plan) {
  constexpr std::array modes{"closed", "open", "capacity"};
  return {{"mode", modes.at(static_cast<size_t>(plan.mode))},
          {"sizes", plan.sizes},
          {"rates", plan.rates},
          {"read_percent", plan.read_percent},
          {"connections", plan.connections},
          {"pipeline", plan.pipeline},
          {"threads", plan.threads},
          {"keys", plan.keys},
          {"seed", plan.seed},
          {"ramp_s", seconds_of(plan.ramp)},
          {"duration_s", seconds_of(plan.duration)},
          {"timeout_s", seconds_of(plan.timeout)}};
}

Json json_of(const Hardware& hardware) {
  Json nics = Json::array();
  for (const Hardware::Nic& nic : hardware.nics) {
    nics.push_back({{"name", nic.name},
                    {"driver", or_null(nic.driver)},
                    {"megabits_per_s", or_null(nic.megabits)},
                    {"mtu", or_null(nic.mtu)}});
  }
  Json disks = Json::array();
  for (const Hardware::Disk& disk : hardware.disks) {
    disks.push_back({{"name", disk.name}, {"model", or_null(disk.model)}, {"bytes", or_null(disk.bytes)}});
  }
  return {{"cpu", or_null(hardware.cpu)},
          {"logical_cpus", or_null(hardware.logical_cpus)},
          {"cpu_features", hardware.cpu_features},
          {"virtual_machine", hardware.virtual_machine},
          {"memory_bytes", or_null(hardware.memory_bytes)},
          {"kernel", or_null(hardware.kernel)},
          {"system", or_null(hardware.system)},
          {"nics", nics},
          {"disks", disks}};
}

Json target_of(const Report& report) {
  const Target& target = report.target;
  Json endpoints = Json::array();
  for (const Endpoint& endpoint : target.endpoints) {
    endpoints.push_back({{"address", endpoint.address.text()}, {"node", or_null(endpoint.name)}});
  }
  return {{"endpoints", endpoints},
          {"product", or_null(report.server.product)},
          {"version", or_null(report.server.version)},
          {"status", target.status_json.empty() ? Json() : Json::parse(target.status_json)}};
}

}  // namespace

std::string format_json(const Report& report) {
  Json runs = Json::array();
  for (const Run& run : report.runs) runs.push_back(json_of(run));
  Json capacities = Json::array();
  for (const Capacity& capacity : report.capacities) capacities.push_back(json_of(capacity, report));
  const Json json{
      {"format", format_version},        {"sherd_version", SHERD_VERSION},       {"started", report.started},
      {"note", or_null(report.note)},    {"interrupted", report.interrupted},    {"error", or_null(report.error)},
      {"key_prefix", report.key_prefix}, {"keys_removed", report.keys_removed},  {"settings", json_of(report.plan)},
      {"target", target_of(report)},     {"hardware", json_of(report.hardware)}, {"capacities", std::move(capacities)},
      {"runs", std::move(runs)}};
  // A note need not be UTF-8.
  return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace sherd::cli::bench
