// The `sherd` command: its flags, its help and its exit codes.
#include <fmt/core.h>
#include <sys/resource.h>

#include "cli/cluster_folder.hpp"
#include "cli/command_line.hpp"
#include "cli/console.hpp"
#include "cli/dev.hpp"
#include "cli/init.hpp"
#include "cli/recover.hpp"
#include "cli/salvage.hpp"
#include "cli/status.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli {
namespace {

constexpr Duration longest_status_timeout = 1h;

struct StatusOptions {
  std::filesystem::path folder = DevOptions{}.folder;
  bool json = false;
  Duration timeout = 1s;
};

void add_layout_flags(CLI::App& command, InitFlags& flags) {
  // Counts past the limits get through here, so that the refusal can name the nearest layout that works.
  add_number(command, "--trusted", flags.trusted, 0, UINT8_MAX, "Nodes that execute requests (default 2)");
  add_number(command, "--untrusted", flags.untrusted, 0, UINT8_MAX, "Nodes that only vote and hold shares (default 4)");
  add_number(command, "--threshold", flags.threshold, 0, UINT8_MAX,
             "Shares that it takes to read the data (default 2)");
  add_number(command, "--base-port", flags.base_port, 1, highest_base_port,
             "The first of 100 ports; tK serves Redis on N+K-1 (default 7379)");
  command.add_flag("--no-password", flags.no_password, "Let clients on loopback in without a password");
  add_choice(command, "--scheme", flags.scheme, config::schemes, "How data is split into shares (default shamir)");
  CLI::Option* q1 = add_number(command, "--q1", flags.q1, 1, UINT8_MAX, "Voters that it takes to elect a leader");
  CLI::Option* q2 = add_number(command, "--q2", flags.q2, 1, UINT8_MAX, "Voters that it takes to commit a write");
  add_number(command, "--grid", flags.grid_columns, 1, UINT8_MAX, "Grid quorums: a write needs one full row")
      ->type_name("COLUMNS")
      ->excludes(q1, q2);
  command.add_option("--store-only", flags.store_only, "Trusted nodes that hold no keyspace and never lead")
      ->type_name("NAME")
      ->delimiter(',');
  command.add_flag("--accept-site-loss", flags.accept_site_loss,
                   "Allow a layout that can lose writes with its trusted nodes");
}

CLI::App* add_init(CLI::App& app, std::filesystem::path& folder, InitFlags& flags) {
  CLI::App* command = app.add_subcommand("init", "Lay out a new cluster in a folder");
  add_folder(*command, "DIR", folder, "A folder that is empty or does not exist")->required();
  add_layout_flags(*command, flags);
  return command->footer("Example:\n  sherd init my-cluster --trusted 1 --untrusted 4");
}

CLI::App* add_dev(CLI::App& app, DevOptions& options) {
  constexpr config::Spellings<DevNet, 3> nets{
      {{"auto", DevNet::automatic}, {"af_xdp", DevNet::af_xdp}, {"udp", DevNet::udp}}};
  CLI::App* command = app.add_subcommand("dev", "Run a whole cluster on this machine, until Ctrl-C");
  add_folder(*command, "--dir", options.folder, "Laid out, with no password, unless it exists (default ./sherd-dev)");
  add_choice(*command, "--net", options.net, nets,
             "af_xdp is DPDK and needs root; auto takes it if it can (default auto)");
  command->add_flag("--verbose", options.verbose, "Show the nodes' logs, not only their warnings");
  add_layout_flags(*command, options.layout);
  return command->footer("Example:\n  sherd dev --net udp\n  redis-cli -p 7379 set greeting hello");
}

std::optional<Address> parse_host(const std::string& text) {
  std::optional<Address> host = Address::parse(text + ":0");
  if (!host) host = Address::parse("[" + text + "]:0");
  return host && host->host != Address{}.host ? host : std::nullopt;
}

MovedMember parse_moved_member(const std::string& text) {
  const size_t equals = text.find('=');
  const auto address = equals == std::string::npos ? std::nullopt : Address::parse(text.substr(equals + 1));
  if (!address || address->port == 0 || address->host == Address{}.host) {
    throw CLI::ValidationError("--member",
                               fmt::format("expected NAME=IP:PORT, such as u1=10.0.0.9:7413, found \"{}\"", text));
  }
  return {text.substr(0, equals), *address};
}

CLI::App* add_recover(CLI::App& app, RecoverOptions& options) {
  CLI::App* command = app.add_subcommand("recover", "Make a node that takes over after the trusted site is lost");
  command->add_option("--kit", options.kit, "The cluster's recovery kit")->type_name("FILE")->required();
  add_folder(*command, "--out", options.folder, "A folder that is empty or does not exist")->required();
  add_number(*command, "--base-port", options.base_port, 1, highest_base_port,
             "Redis on N, control on N+32 and data on N+64 (default 7379)");
  command->add_flag("--no-password", options.no_password, "Let clients on loopback in without a password");
  add_parsed(*command, "--host", options.host, "Where the other nodes reach this host (default 127.0.0.1)",
             "one of this host's IP addresses, without a port", parse_host)
      ->type_name("IP");
  const auto move = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.moved.push_back(parse_moved_member(text));
  };
  command
      ->add_option_function<std::vector<std::string>>("--member", move, "A control address that is not as in the kit")
      ->type_name("NAME=IP:PORT");
  return command->footer(
      "Example:\n  sherd recover --kit recovery-kit --out new-site\n  sherd-node --config new-site/node.toml\n\n"
      "Starting that node shuts the old trusted nodes out for good.");
}

CLI::App* add_salvage(CLI::App& app, std::vector<std::filesystem::path>& nodes) {
  CLI::App* command = app.add_subcommand("salvage", "Rebuild the keyspace offline, from data folders alone");
  command->add_option("NODE_DIR", nodes, "Stopped nodes' folders, or their data folders")->type_name("")->required();
  return command->footer(
      "Example:\n  sherd salvage u1 u2 u3 u4 | redis-cli -p 6379 --pipe\n\n"
      "Says on stderr how far it reached, and whether writes may be missing.");
}

void add_status(CLI::App& app, StatusOptions& options) {
  CLI::App* command = app.add_subcommand("status", "Show which nodes are up, and which one leads");
  add_folder(*command, "--cluster", options.folder, "The cluster's folder (default ./sherd-dev)");
  command->add_flag("--json", options.json, "Print JSON, with every counter");
  const auto parse = [](std::string_view text) {
    const std::optional<Duration> timeout = parse_duration(text);
    return timeout && *timeout >= 1ms && *timeout <= longest_status_timeout ? timeout : std::nullopt;
  };
  add_parsed(*command, "--timeout", options.timeout, "How long to wait for a node (default 1s)",
             "a time from 1ms to 1h with its unit, such as 500ms", parse)
      ->type_name("TIME");
  command->footer(
      "Example:\n  sherd status --cluster my-cluster --json\n\nExits 0 if a leader is serving, and 3 if none is.");
}

ExitCode run_status(const StatusOptions& options) {
  try {
    const ClusterReport report = ask_cluster(open_cluster(options.folder), options.timeout);
    say(options.json ? format_json(report) : format_table(report));
    return report.leader() != nullptr ? success : no_leader;
  } catch (const std::exception& error) {
    if (options.json) say(format_json_failure(error.what()));
    throw;
  }
}

ExitCode run(int count, char** arguments) {
  CLI::App app("Sherd keeps a replicated store as secret shares, and speaks the Redis protocol.", "sherd");
  app.set_version_flag("--version", "sherd " SHERD_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  std::filesystem::path init_folder;
  InitFlags init_flags;
  DevOptions dev_options;
  StatusOptions status_options;
  RecoverOptions recover_options;
  std::vector<std::filesystem::path> salvage_nodes;
  const CLI::App* init = add_init(app, init_folder, init_flags);
  const CLI::App* dev = add_dev(app, dev_options);
  add_status(app, status_options);
  const CLI::App* recover = add_recover(app, recover_options);
  const CLI::App* salvage = add_salvage(app, salvage_nodes);
  const std::array commands{add_doctor(app), add_bench(app)};
  app.footer(R"(Example:
  sherd dev
  redis-cli -p 7379 set greeting hello
  sherd status

Exit codes: 0 success, 1 failure, 2 bad usage, 3 no leader is serving (status).)");

  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return success;
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    complain(fmt::format("{}\nSee `sherd {}--help`.", error.what(), command));
    return bad_usage;
  }

  if (app.get_subcommands().empty()) {
    complain("name a command\n\n" + app.help());
    return bad_usage;
  }
  for (const Command& command : commands) {
    if (*command.app) return command.run();
  }
  if (*init) {
    run_init(init_folder, init_flags);
  } else if (*dev) {
    run_dev(dev_options);
  } else if (*recover) {
    run_recover(recover_options);
  } else if (*salvage) {
    run_salvage(salvage_nodes);
  } else {
    return run_status(status_options);
  }
  return success;
}

}  // namespace
}  // namespace sherd::cli

int main(int count, char** arguments) {
  // This process holds keys.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  try {
    // What the disk layer warns of while formatting, each node says again when it starts.
    sherd::log::configure("sherd", sherd::log::Level::error);
    return sherd::cli::run(count, arguments);
  } catch (const std::exception& error) {
    sherd::cli::complain(error.what());
    return sherd::cli::failure;
  }
}
