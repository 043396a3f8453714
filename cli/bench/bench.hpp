// `sherd bench`: checks the server, measures it, removes the keys however that ended, and writes the reports.
#pragma once

#include "cli/bench/plan.hpp"
#include "cli/bench/target.hpp"

namespace sherd::cli::bench {

struct BenchOptions {
  TargetFlags target;
  Plan plan;
  /// "-" is stdout, in place of the table.
  std::optional<std::string> json_file;
  std::optional<std::string> html_file;
  /// The id of keys that are left in place afterwards.
  std::optional<std::string> keep;
  std::string note;
  bool quiet = false;
};

/// Throws an Error if it could not start. Otherwise it reports, and returns whether it ran to the end, had a request
/// succeed, and left no key that it was not asked to keep.
bool run_bench(const BenchOptions& options);
/// Removes the keys that the benchmark `id` left.
void run_clean(const BenchOptions& options, std::string_view id);

}  // namespace sherd::cli::bench
