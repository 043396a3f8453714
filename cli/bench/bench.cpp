#include "cli/bench/bench.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "base/error.hpp"
#include "base/randomness.hpp"
#include "cli/bench/chores.hpp"
#include "cli/bench/interrupts.hpp"
#include "cli/bench/measure.hpp"
#include "cli/console.hpp"

namespace sherd::cli::bench {
namespace {

namespace fs = std::filesystem;

constexpr unsigned spare_descriptors = 32;

/// Before the runs, which may take hours.
void require_writable(const std::optional<std::string>& file) {
  if (!file || *file == "-") return;
  std::error_code ignored;
  if (fs::is_directory(*file, ignored)) throw Error("{} is a folder. Name a file for the report", *file);
  const fs::path place = fs::exists(*file, ignored) ? fs::path(*file) : fs::absolute(*file).parent_path() / ".";
  if (access(place.c_str(), W_OK) != 0) throw Error("cannot write {}: {}", *file, describe_errno(errno));
}

bool write_report(const std::string& file, const std::string& text) {
  const bool own = file != "-";
  std::FILE* stream = own ? std::fopen(file.c_str(), "we") : stdout;
  bool written = stream != nullptr && std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
                 std::fputc('\n', stream) != EOF && std::fflush(stream) == 0;
  if (own && stream != nullptr) written &= std::fclose(stream) == 0;
  if (!written) complain(fmt::format("cannot write {}: {}", file, describe_errno(errno)));
  return written;
}

void allow_descriptors(const Plan& plan) {
  const rlim_t needed = plan.connections + plan.threads + spare_descriptors;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) return;
  limit.rlim_cur = needed;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) {
    throw Error("this needs {} open files, and the limit is {}. Lower --connections, or raise `ulimit -Hn`", needed,
                limit.rlim_max);
  }
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts));
  return text.data();
}

std::string new_id() {
  // Not from the seed: two benchmarks at once must not share keys.
  std::array<uint8_t, Keys::id_bytes> id{};
  SystemRandomness().fill(id);
  return to_hex(id);
}

std::string clean_command(const BenchOptions& options, const Keys& keys) {
  return fmt::format("sherd bench {} --clean {} --keys {}", spell_flags(options.target), keys.id(), keys.count());
}

void clean_up(Report& report, const BenchOptions& options, const Keys& keys, const Progress& progress) {
  progress.note(urgency() == Urgency::none ? "Removing the keys" : "Removing the keys. Ctrl-C again leaves them");
  try {
    remove_keys(report.target.endpoints, keys, report.plan.timeout);
  } catch (const Error& error) {
    report.keys_removed = false;
    complain(fmt::format("cannot remove the keys under {} ({}). To try again: {}", keys.prefix(), error.what(),
                         clean_command(options, keys)));
    return;
  }
  uint64_t doubtful = 0;
  for (const Run& run : report.runs) doubtful += run.tally.doubtful_writes;
  if (doubtful != 0) {
    complain(fmt::format("the outcome of {} is unknown. Should one land late, this removes it: {}",
                         count_of(doubtful, "write"), clean_command(options, keys)));
  }
}

bool publish(const Report& report, const BenchOptions& options) {
  if (options.json_file != "-" && options.html_file != "-" && !report.runs.empty()) say(format_text(report));
  bool written = true;
  if (options.json_file) written &= write_report(*options.json_file, format_json(report));
  if (options.html_file) written &= write_report(*options.html_file, format_html(report));
  return written;
}

}  // namespace

bool run_bench(const BenchOptions& options) {
  const Plan& plan = options.plan;
  require_writable(options.json_file);
  require_writable(options.html_file);
  allow_descriptors(plan);
  const Keys keys(options.keep.value_or(new_id()), plan.keys);
  Report report{.started = utc_now(),
                .note = options.note,
                .plan = plan,
                .target = find_target(options.target),
                .hardware = read_hardware("/"),
                .key_prefix = keys.prefix()};
  catch_interrupts();
  const Progress progress(options.quiet);
  report.server = inspect_server(report.target.endpoints, plan.footprint_bytes(), plan.timeout);
  await_service(report.target.endpoints, keys, plan.timeout);
  if (report.server.product.empty())
    complain("the server gives no INFO, so whether it could evict keys is not checked");
  progress.note(fmt::format("Measuring {}, with keys under {}\n{} remove them with: {}",
                            describe_endpoints(report.target), keys.prefix(),
                            options.keep ? "Afterwards," : "If this is killed,", clean_command(options, keys)));
  try {
    measure(report, keys, progress);
  } catch (const std::exception& error) {
    report.error = error.what();
  }
  report.interrupted = urgency() != Urgency::none;
  const auto served = [](const Run& run) { return run.tally.succeeded() != 0; };
  if (report.error.empty() && !report.interrupted && std::ranges::none_of(report.runs, served)) {
    report.error = "no request succeeded";
  }
  report.keys_removed = !options.keep;
  if (!options.keep) clean_up(report, options, keys, progress);
  const bool published = publish(report, options);
  if (!report.error.empty()) complain(report.error);
  if (report.interrupted) complain("interrupted");
  return published && (report.keys_removed || options.keep) && !report.interrupted && report.error.empty();
}

void run_clean(const BenchOptions& options, std::string_view id) {
  const Keys keys(id, options.plan.keys);
  const uint64_t removed = remove_keys(find_target(options.target).endpoints, keys, options.plan.timeout);
  say(fmt::format("Removed {} under {}", count_of(removed, "key"), keys.prefix()));
}

}  // namespace sherd::cli::bench
