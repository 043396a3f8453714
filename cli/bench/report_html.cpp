#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/bench/figures.hpp"
#include "cli/bench/plot.hpp"
#include "cli/bench/report.hpp"
#include "cli/console.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli::bench {
namespace {

using Runs = std::vector<const Run*>;

constexpr size_t most_timeline_points = 600;
constexpr size_t most_unfolded_runs = 3;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>sherd bench</title>
<style>
body { font: 15px/1.5 sans-serif; color: #222; background: #fff; max-width: 1100px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { padding: .2em .7em; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top }
.figures th, .figures td { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
svg { max-width: 100%; height: auto; margin-top: 1em }
summary { cursor: pointer }
</style></head><body>
<h1>sherd bench</h1>
)";

Axis latency_axis() { return {"Latency", show_seconds, true}; }
Axis rate_axis(const char* title) { return {title, show_briefly}; }

double size_of(const Run& run) { return static_cast<double>(run.load.value_bytes); }
double load_of(const Run& run) { return run.offered_per_second(); }

std::vector<Series> latencies_against(const Runs& runs, double (*x)(const Run&)) {
  std::vector<Series> series{{"median"}, {"p99"}, {"mean", {}, true}};
  for (const Run* run : runs) {
    const Histogram latency = run->tally.latency();
    series[0].points.push_back({x(*run), seconds_of(latency.percentile(50))});
    series[1].points.push_back({x(*run), seconds_of(latency.percentile(99))});
    series[2].points.push_back({x(*run), seconds_of(latency.mean())});
  }
  return series;
}

std::string plot_sizes(Runs runs, const std::string& load) {
  if (runs.size() < 2) return "";
  std::ranges::stable_sort(runs, {}, [](const Run* run) { return run->load.value_bytes; });
  const Axis sizes{"Bytes in a value", show_briefly, true};
  Series replies{"replies"};
  for (const Run* run : runs) replies.points.push_back({size_of(*run), run->throughput_per_second()});
  return draw_svg({"Latency by size, " + load, sizes, latency_axis(), latencies_against(runs, size_of)}) +
         draw_svg({"Throughput by size, " + load, sizes, rate_axis("Replies a second"), {replies}});
}

std::string plot_loads(Runs runs) {
  if (runs.size() < 2) return "";
  std::ranges::stable_sort(runs, {}, [](const Run* run) { return load_of(*run); });
  const std::string size = show_bytes(size_of(*runs.front()));
  const Axis loads = rate_axis("Load, in requests a second");
  Series replies{"replies"};
  for (const Run* run : runs) replies.points.push_back({load_of(*run), run->throughput_per_second()});
  const Series ideal{"load", {{0, 0}, {load_of(*runs.back()), load_of(*runs.back())}}, true};
  return draw_svg({"Latency against load, " + size, loads, latency_axis(), latencies_against(runs, load_of)}) +
         draw_svg({"Responses against load, " + size, loads, rate_axis("Replies a second"), {replies, ideal}});
}

std::string plot_comparisons(const Report& report) {
  std::map<size_t, Runs> by_size;
  std::map<uint32_t, Runs> by_rate;
  for (const Run& run : report.runs) {
    if (run.load.rate) by_size[run.load.value_bytes].push_back(&run);
    if (report.plan.mode != Mode::capacity) by_rate[run.load.rate.value_or(0)].push_back(&run);
  }
  Runs at_capacity;
  for (const Capacity& capacity : report.capacities) {
    if (capacity.sustained) at_capacity.push_back(&report.runs[*capacity.sustained]);
  }
  std::string html = plot_sizes(at_capacity, "at capacity");
  for (const auto& [rate, runs] : by_rate)
    html += plot_sizes(runs, rate == 0 ? "closed loop" : show_count(rate) + "/s");
  for (const auto& [size, runs] : by_size) html += plot_loads(runs);
  return html;
}

std::string plot_timeline(const Run& run) {
  const Window& window = run.tally.window;
  const std::vector<Interval>& timeline = run.tally.timeline;
  const size_t group = timeline.size() / most_timeline_points + 1;
  const double step = seconds_of(window.interval);
  std::vector<Series> rates{{"replies"}, {"errors"}, {"load", {}, true}};
  std::vector<Series> latencies{{"mean"}, {"worst"}};
  for (size_t first = 0; first < timeline.size(); first += group) {
    const size_t end = std::min(first + group, timeline.size());
    Interval sum;
    for (size_t index = first; index < end; ++index) sum.add(timeline[index]);
    const double time = static_cast<double>(first + end) / 2 * step;
    const double length = static_cast<double>(end - first) * step;
    const auto succeeded = static_cast<double>(sum.succeeded);
    rates[0].points.push_back({time, succeeded / length});
    rates[1].points.push_back({time, static_cast<double>(sum.failed) / length});
    rates[2].points.push_back({time, static_cast<double>(sum.offered) / length});
    latencies[0].points.push_back({time, sum.succeeded == 0 ? 0 : sum.latency_sum_ns / succeeded / 1e9});
    latencies[1].points.push_back({time, seconds_of(sum.worst_latency)});
  }
  if (!run.load.rate) rates.pop_back();
  const Axis time{"Seconds (the ramp and the drain are grey)", show_briefly};
  const std::vector<Point> shaded{{0, seconds_of(window.begin - window.start)},
                                  {seconds_of(window.end - window.start), HUGE_VAL}};
  return draw_svg({"Throughput over time", time, rate_axis("Requests a second"), rates, shaded}) +
         draw_svg({"Latency over time", time, latency_axis(), latencies, shaded});
}

std::string plot_percentiles(const Tally& tally) {
  // x is "one request in so many is slower", which spreads the tail out.
  const auto show = [](double one_in) { return fmt::format("{:g}%", 100 - 100 / one_in); };
  Plot plot{"Latency by percentile", {"Percentile", show, true}, latency_axis()};
  for (const auto& [name, latency] : {std::pair{"writes", &tally.writes}, std::pair{"reads", &tally.reads}}) {
    if (latency->count() == 0) continue;
    Series& series = plot.series.emplace_back(Series{name});
    for (const double percent : curve_percents) {
      const double one_in = 100 / (100 - percent);
      if (one_in > static_cast<double>(latency->count())) break;
      series.points.push_back({one_in, seconds_of(latency->percentile(percent))});
    }
  }
  return plot.series.empty() ? "" : draw_svg(plot);
}

std::string results_table(const Report& report) {
  std::string html = "<table class=\"figures\">\n";
  const char* tag = "th";
  for (const std::vector<std::string>& row : table_of(report)) {
    html += "<tr>";
    for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", tag, escape_markup(cell));
    html += "</tr>\n";
    tag = "td";
  }
  return html + "</table>\n";
}

std::string fact(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", name, escape_markup(value));
}

std::string setup_table(const Report& report) {
  const Plan& plan = report.plan;
  const ServerFacts& server = report.server;
  return "<table>\n" + fact("Started", report.started) +
         fact("Server", server.product.empty() ? "" : server.product + " " + server.version) +
         fact("Address", describe_endpoints(report.target)) + fact("Cluster", report.target.layout) +
         fact("Requests", fmt::format("{}% GET and {}% SET, evenly over {} keys", plan.read_percent,
                                      100 - plan.read_percent, show_count(plan.keys))) +
         fact("Generator",
              fmt::format("sherd {}, {}, {} with up to {} outstanding on each", SHERD_VERSION,
                          count_of(plan.threads, "thread"), count_of(plan.connections, "connection"), plan.pipeline)) +
         fact("Each run",
              fmt::format("A ramp of {}, a window of {}, and a drain of up to {}", format_duration(plan.ramp),
                          format_duration(plan.duration), format_duration(plan.timeout))) +
         fact("Latency", plan.mode == Mode::closed
                             ? "From sending, in a closed loop, which sends less when the server is slow"
                             : "From the scheduled send time, with Poisson arrivals") +
         "</table>\n";
}

std::string hardware_table(const Hardware& hardware) {
  std::string cpu = fmt::format("{}, {}", hardware.cpu, count_of(hardware.logical_cpus, "logical CPU"));
  for (const std::string& feature : hardware.cpu_features) cpu += ", " + feature;
  std::string html = "<table>\n" + fact("Processor", cpu) +
                     fact("Memory", show_bytes(static_cast<double>(hardware.memory_bytes))) +
                     fact("System", fmt::format("{}, Linux {}{}", hardware.system, hardware.kernel,
                                                hardware.virtual_machine ? ", in a virtual machine" : ""));
  for (const Hardware::Nic& nic : hardware.nics) {
    html += fact("Network", fmt::format("{} {}, MTU {}{}", nic.name, nic.driver, nic.mtu,
                                        nic.megabits == 0 ? "" : fmt::format(", {} Mbit/s", nic.megabits)));
  }
  for (const Hardware::Disk& disk : hardware.disks) {
    html += fact("Disk", fmt::format("{}{}{}, {}", disk.name, disk.model.empty() ? "" : " ", disk.model,
                                     show_bytes(static_cast<double>(disk.bytes))));
  }
  return html + "</table>\n";
}

}  // namespace

std::string format_html(const Report& report) {
  std::string html(page_head);
  if (!report.note.empty()) html += "<p>" + escape_markup(report.note) + "</p>\n";
  html += "<h2>Results</h2>\n";
  for (const std::string& finding : findings_of(report)) html += "<p>" + escape_markup(finding) + "</p>\n";
  html += results_table(report) + plot_comparisons(report) + "<h2>Runs</h2>\n";
  for (size_t index = 0; index < report.runs.size(); ++index) {
    const Run& run = report.runs[index];
    html += fmt::format("<details{}><summary>Run {}: {}</summary>\n{}{}</details>\n",
                        report.runs.size() <= most_unfolded_runs ? " open" : "", index + 1, title_of(run),
                        plot_timeline(run), plot_percentiles(run.tally));
  }
  html += "<h2>Set-up</h2>\n" + setup_table(report) + "<h2>Hardware</h2>\n<p>This is the generator's host. ";
  html += report.target.endpoints.front().address.is_loopback()
              ? "The server was reached over loopback, so it shared these cores with the generator.</p>\n"
              : "The server's hosts are not described here.</p>\n";
  return html + hardware_table(report.hardware) + "</body></html>";
}

}  // namespace sherd::cli::bench
