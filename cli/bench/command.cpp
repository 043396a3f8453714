// The flags and the help of `sherd bench`.
#include <memory>

#include "base/error.hpp"
#include "cli/bench/bench.hpp"
#include "cli/bench/capacity_search.hpp"
#include "cli/bench/line_rate.hpp"
#include "cli/bench/workload.hpp"
#include "cli/command_line.hpp"
#include "cli/dev.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli {
namespace {

using namespace bench;

constexpr size_t most_addresses = limits::members;
constexpr Duration longest_time = 24h;

struct Flags {
  BenchOptions options{.target = {.cluster = DevOptions{}.folder}};
  PlanFlags plan;
  std::optional<std::string> clean;
};

/// Up to `most` items, with commas between them.
template <typename T>
CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<T>& target, size_t most,
                      const std::string& help, const std::string& expected,
                      std::optional<T> (*parse_item)(std::string_view)) {
  const auto parse = [=](std::string_view text) -> std::optional<std::vector<T>> {
    std::vector<T> items;
    for (size_t from = 0; from <= text.size();) {
      const size_t comma = std::min(text.find(',', from), text.size());
      const std::optional<T> item = parse_item(text.substr(from, comma - from));
      if (!item || items.size() == most) return std::nullopt;
      items.push_back(*item);
      from = comma + 1;
    }
    return items;
  };
  return add_parsed(command, flag, target, help, fmt::format("up to {} {}", most, expected), parse);
}

CLI::Option* add_time(CLI::App& command, const std::string& flag, Duration& target, Duration least,
                      const std::string& help) {
  return cli::add_time(command, flag, target, least, longest_time,
                       fmt::format("{} (default {})", help, format_duration(target)));
}

std::optional<Address> parse_server(std::string_view text) {
  const std::optional<Address> address = Address::parse(text);
  return address && address->port != 0 && address->host != Address{}.host ? address : std::nullopt;
}

std::optional<size_t> parse_value_size(std::string_view text) {
  const std::optional<size_t> size = parse_size(text);
  return size && *size >= 1 && *size <= limits::value_bytes ? size : std::nullopt;
}

std::optional<uint32_t> parse_rate(std::string_view text) {
  uint32_t rate = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), rate);
  if (error != std::errc{} || end != text.end() || rate == 0 || rate > highest_rate) return std::nullopt;
  return rate;
}

void add_target_flags(CLI::App& command, TargetFlags& flags) {
  CLI::Option* cluster = add_folder(command, "--cluster", flags.cluster, "The cluster's folder (default ./sherd-dev)");
  CLI::Option* node =
      command.add_option("--node", flags.node, "Use only this trusted node (default: the leader first)")
          ->type_name("NAME");
  add_list(command, "--address", flags.addresses, most_addresses, "Any Redis server; further addresses are fallbacks",
           "addresses, such as 10.0.0.1:7379,10.0.0.2:7379", parse_server)
      ->type_name("IP:PORT,...")
      ->excludes(cluster, node);
  add_file(command, "--password-file", flags.password_file, "Holds the password (default: the cluster's own)");
}

void add_plan_flags(CLI::App& command, PlanFlags& flags) {
  add_list(command, "--rate", flags.rates, most_rates, "Open loop, at each of these requests a second",
           fmt::format("whole numbers from 1 to {}, such as 1000,5000", highest_rate), parse_rate)
      ->type_name("N,...");
  command.add_flag("--capacity", flags.capacity, "Find the highest load that responses trail by at most 1%");
  add_list(command, "--sizes", flags.sizes, most_sizes, "Measure at each of these value sizes (default 50)",
           "sizes from 1 to 64MiB, such as 50,1000,64KiB", parse_value_size)
      ->type_name("SIZE,...");
  add_number(command, "--reads", flags.read_percent, 0, 100, "The share of GETs among the SETs (default 0)")
      ->type_name("PERCENT");
  add_number(command, "--connections", flags.connections, 1, most_connections, "In all (default 10)");
  add_number(command, "--pipeline", flags.pipeline, 1, most_outstanding,
             "Outstanding on each (default 1; open loop: up to 8192)");
  add_number(command, "--threads", flags.threads, 1, most_threads, "That generate the load (default 1)");
  add_number(command, "--keys", flags.keys, 1, most_keys, "How many to use (default 10000, or what fits in 64 MiB)");
  command.add_flag("--fill", flags.fill, "Write every key before the runs, as is done for --reads");
  add_time(command, "--ramp", flags.ramp, 0s, "Load before each run, not counted");
  add_time(command, "--duration", flags.duration, 10ms, "The counted part of each run");
  add_time(command, "--timeout", flags.timeout, 10ms, "The longest wait for replies, and so the drain");
  add_time(command, "--interval", flags.interval, 1ms, "The step of throughput over time");
  add_number(command, "--seed", flags.seed, 0, UINT32_MAX, "For arrivals, keys and values (default 1)");
}

void add_output_flags(CLI::App& command, BenchOptions& options) {
  add_file(command, "--json", options.json_file, "Write every figure as JSON; - is stdout");
  add_file(command, "--html", options.html_file, "Write a report with plots; - is stdout");
  command.add_option("--note", options.note, "Goes in the reports, such as the servers' hardware")->type_name("TEXT");
  command.add_flag("--quiet", options.quiet, "Show no progress");
}

void add_line_rate(CLI::App& command) {
  command.add_subcommand("line-rate", "Drive the dataplane itself from a DPDK source; it has its own --help")
      ->preparse_callback([](size_t remaining) {
        become_line_rate(remaining);
        throw CLI::ValidationError("line-rate must come straight after bench, with its own flags behind it");
      });
}

void settle(Flags& flags) {
  if (flags.options.json_file && flags.options.json_file == flags.options.html_file) {
    throw CLI::ValidationError("--json and --html name the same file. Give each its own");
  }
  try {
    flags.options.plan = plan_from(flags.plan);
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
}

}  // namespace

Command add_bench(CLI::App& app) {
  const auto flags = std::make_shared<Flags>();
  CLI::App* command = app.add_subcommand("bench", "Measure a cluster's latency, throughput and capacity");
  add_target_flags(*command, flags->options.target);
  add_plan_flags(*command, flags->plan);
  add_output_flags(*command, flags->options);
  const auto parse_id = [](const std::string& text) { return Keys::is_id(text) ? std::optional(text) : std::nullopt; };
  CLI::Option* keep = add_parsed(*command, "--keep", flags->options.keep,
                                 "Use the keys of this id, and leave them for the next benchmark",
                                 "12 hex digits of your choice, in lower case", parse_id)
                          ->type_name("ID");
  add_parsed(*command, "--clean", flags->clean, "Only remove the keys that a benchmark left",
             "the 12 hex digits that follow sherd-bench: in its keys", parse_id)
      ->type_name("ID")
      ->excludes(keep);
  add_line_rate(*command);
  command->callback([flags] { settle(*flags); });
  command->footer(R"(Example:
  sherd bench --cluster my-cluster --connections 1 --sizes 50,1000,100000
  sherd bench --cluster my-cluster --capacity --html capacity.html
  sherd bench --address 127.0.0.1:6379 --rate 10000 --reads 50 --json -

Without --rate or --capacity it is a closed loop. It writes only keys under sherd-bench:ID:,
and removes them at the end, also on Ctrl-C. The load does slow other clients down.)");
  return {command, [flags] {
            if (!flags->clean) return run_bench(flags->options) ? success : failure;
            run_clean(flags->options, *flags->clean);
            return success;
          }};
}

}  // namespace sherd::cli
