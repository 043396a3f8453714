#include <fmt/core.h>

#include <algorithm>

#include "cli/bench/figures.hpp"
#include "cli/bench/report.hpp"
#include "cli/console.hpp"

namespace sherd::cli::bench {
namespace {

std::string load_of(const Run& run) {
  return run.load.rate ? show_count(*run.load.rate) + "/s"
                       : fmt::format("closed {}x{}", run.connections, run.load.pipeline);
}

std::string size_of(size_t bytes) { return show_bytes(static_cast<double>(bytes)); }

std::string remarks_on(const Run& run) {
  std::string text;
  const auto add = [&](const std::string& remark) { text += (text.empty() ? "" : ", ") + remark; };
  if (run.load.rate && !run.sustained()) add(fmt::format("{:.1f}% behind", 100 * run.shortfall()));
  if (run.generator_limit() != GeneratorLimit::none) add("generator");
  if (run.cut_short) add("cut short");
  return text;
}

std::string describe(const Capacity& capacity, const Report& report) {
  const std::string opening = "Capacity at " + size_of(capacity.value_bytes);
  if (!capacity.sustained) return opening + ": no load was sustained.";
  const Run& best = report.runs[*capacity.sustained];
  const bool lower_bound = !capacity.converged || report.generator_limited(capacity);
  std::string text =
      fmt::format("{}: {}{} requests a second, with a median latency of {}.", opening, lower_bound ? "at least " : "",
                  show_count(*best.load.rate), show_seconds(seconds_of(best.tally.latency().percentile(50))));
  if (capacity.unsustained) {
    text += fmt::format(" At {}, {} fell behind.", show_count(*report.runs[*capacity.unsustained].load.rate),
                        report.generator_limited(capacity) ? "the generator" : "the responses");
  }
  if (capacity.window_too_short) {
    text += " Latency varies by over 1% of the window even at a light load, so give a longer --duration to be sure.";
  }
  return capacity.converged ? text : text + " The search did not finish.";
}

/// A failover can pass without one error, and a light load is often silent by chance.
bool had_trouble(const Run& run) {
  constexpr double beyond_chance = 20;
  return run.tally.failed() != 0 || run.tally.disconnects != 0 ||
         run.offered_per_second() * seconds_of(run.longest_silence()) >= beyond_chance;
}

std::string describe_trouble(const Run& run, size_t number) {
  const Tally& tally = run.tally;
  std::string counts;
  for (size_t kind = 0; kind < failure_names.size(); ++kind) {
    if (tally.failures[kind] == 0) continue;
    counts += fmt::format("{} {}, ", show_count(static_cast<double>(tally.failures[kind])), failure_names[kind]);
  }
  std::string text = fmt::format("Run {}: {}{}.", number, counts, count_of(tally.disconnects, "broken connection"));
  if (run.longest_silence() > 0s) {
    text += fmt::format(" Nothing succeeded for {}.", show_seconds(seconds_of(run.longest_silence())));
  }
  return tally.first_error.empty() ? text : text + " The first error: " + tally.first_error;
}

}  // namespace

std::string title_of(const Run& run) { return size_of(run.load.value_bytes) + ", " + load_of(run); }

std::vector<std::vector<std::string>> table_of(const Report& report) {
  std::vector<std::vector<std::string>> rows{
      {"RUN", "SIZE", "LOAD", "REPLIES/S", "MEAN", "P50", "P99", "P99.9", "MAX", "ERRORS", "REMARKS"}};
  for (const Run& run : report.runs) {
    const Histogram latency = run.tally.latency();
    const auto shown = [&](Duration time) { return latency.count() == 0 ? "-" : show_seconds(seconds_of(time)); };
    rows.push_back({std::to_string(rows.size()), size_of(run.load.value_bytes), load_of(run),
                    show_count(run.throughput_per_second()), shown(latency.mean()), shown(latency.percentile(50)),
                    shown(latency.percentile(99)), shown(latency.percentile(99.9)), shown(latency.most()),
                    show_count(static_cast<double>(run.tally.failed())), remarks_on(run)});
  }
  return rows;
}

std::vector<std::string> findings_of(const Report& report) {
  std::vector<std::string> findings;
  if (report.interrupted) findings.emplace_back("The benchmark was interrupted.");
  if (!report.error.empty()) findings.push_back("The benchmark failed: " + report.error);
  for (const Capacity& capacity : report.capacities) findings.push_back(describe(capacity, report));
  for (size_t index = 0; index < report.runs.size(); ++index) {
    const Run& run = report.runs[index];
    if (had_trouble(run)) findings.push_back(describe_trouble(run, index + 1));
  }
  for (const GeneratorLimit limit : {GeneratorLimit::cpu, GeneratorLimit::contention, GeneratorLimit::pipeline}) {
    std::string numbers;
    for (size_t index = 0; index < report.runs.size(); ++index) {
      if (report.runs[index].generator_limit() != limit) continue;
      numbers += fmt::format("{}{}", numbers.empty() ? "" : ", ", index + 1);
    }
    if (numbers.empty()) continue;
    findings.push_back(fmt::format("In run{} {} the generator was the limit, not the server: {}.",
                                   numbers.find(',') == std::string::npos ? "" : "s", numbers, advice_for(limit)));
  }
  if (!report.keys_removed) findings.push_back("Keys may be left under " + report.key_prefix);
  return findings;
}

std::string format_text(const Report& report) {
  const std::vector<std::vector<std::string>> rows = table_of(report);
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    if (!text.empty()) text += '\n';
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      text += fmt::format("{}{:>{}}", column == 0 ? "" : "  ", row[column], widths[column]);
    }
    if (!row.back().empty()) text += "  " + row.back();
  }
  const std::vector<std::string> findings = findings_of(report);
  if (!findings.empty()) text += '\n';
  for (const std::string& finding : findings) text += '\n' + finding;
  return text;
}

}  // namespace sherd::cli::bench
