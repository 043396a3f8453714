// The `sherd` command: its flags, its help and its exit codes.
#include <fmt/core.h>
#include <sys/resource.h>

#include "cli/backup/snapshot.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/command_line.hpp"
#include "cli/config_check.hpp"
#include "cli/console.hpp"
#include "cli/dealer/dealer.hpp"
#include "cli/dev.hpp"
#include "cli/import/import.hpp"
#include "cli/init.hpp"
#include "cli/recover.hpp"
#include "cli/salvage.hpp"
#include "cli/sqlite/sqlite.hpp"
#include "cli/status.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

/// Only one command runs, so they can share these.
struct Flags {
  bool json = false;
  std::optional<Duration> timeout;
  fs::path path;
  std::vector<fs::path> paths;
  InitFlags layout;
  DevOptions dev;
  RecoverOptions recover;
  ImportOptions importing;
  AdminOptions admin;
  SqliteOptions sqlite;
  DealerOptions dealer;
  bool watch = false;
  Duration interval = 1s;
  bool plaintext = false;
  bool partial = false;
  std::optional<std::string> tenant;
};

void add_layout_flags(CLI::App& command, InitFlags& flags) {
  // Counts past the limits get through here, so that the refusal can name the nearest layout that works.
  add_number(command, "--trusted", flags.trusted, 0, UINT8_MAX, "Nodes that execute requests (default 2)");
  add_number(command, "--untrusted", flags.untrusted, 0, UINT8_MAX, "Nodes that only vote and hold shares (default 4)");
  add_number(command, "--base-port", flags.base_port, 1, highest_base_port,
             "The first of 100 ports; tK serves Redis on N+K-1 (default 7379)");
  command.add_flag("--no-password", flags.no_password, "Let clients on loopback in without a password");
  command.add_option("--store-only", flags.store_only, "Trusted nodes that hold no keyspace and never lead")
      ->type_name("NAME")
      ->delimiter(',');
  add_rule_flags(command, flags);
}

/// After the others.
void add_byzantine_flags(CLI::App& command, InitFlags& flags) {
  CLI::Option* kind =
      command.add_flag("--byzantine", flags.byzantine, "3f+1 nodes b1.., of which f may lie; none is trusted");
  kind->excludes("--trusted", "--untrusted", "--store-only", "--threshold", "--scheme", "--q1", "--q2", "--grid",
                 "--accept-site-loss");
  add_number(command, "--faults", flags.faults, 1, limits::byzantine_faults, "That f (default 1)");
  add_choice(command, "--checking", flags.checking, config::checkings,
             "How shares are checked; quorum is faster, and trusts the clients (default commitments)");
  add_choice(command, "--commitments", flags.key_scheme, config::key_schemes,
             "Their kind; kzg has a trusted set-up (default pedersen)");
  CLI::Option* from = command.get_option_no_throw("--from");
  for (const char* name : {"--faults", "--checking", "--commitments"}) {
    CLI::Option* option = command.get_option(name)->needs(kind);
    if (from != nullptr) option->excludes(from);
  }
}

void add_init_flags(CLI::App& command, InitFlags& flags) {
  add_layout_flags(command, flags);
  add_file(command, "--from", flags.from, "A cluster file: real hosts, in place of the flags above")
      ->excludes("--trusted", "--untrusted", "--base-port", "--store-only", "--threshold", "--scheme", "--q1", "--q2",
                 "--grid", "--accept-site-loss");
  add_validity(command, flags.valid_days, "for ever");
}

void add_output_flags(CLI::App& command, Flags& flags) {
  command.add_flag("--json", flags.json, "Print JSON");
  add_time(command, "--timeout", flags.timeout, 1ms, longest_timeout, "Give up after this long (default never)");
}

/// For a command that needs no running cluster.
Command offline(CLI::App& command, Flags& flags, const std::string& example, const std::function<Outcome()>& work) {
  add_output_flags(command, flags);
  command.footer("Example:\n  " + example);
  return {&command, [&flags, work] {
            give_up_after(flags.timeout, flags.json);
            return present(flags.json, work);
          }};
}

Command add_init(CLI::App& app, Flags& flags) {
  CLI::App& command = *app.add_subcommand("init", "Lay out a new cluster in a folder");
  add_folder(command, "DIR", flags.path, "A folder that is empty or does not exist")->required();
  add_init_flags(command, flags.layout);
  add_byzantine_flags(command, flags.layout);
  return offline(command, flags,
                 "sherd init my-cluster --trusted 1 --untrusted 4\n  sherd init my-cluster --from hosts.toml\n"
                 "  sherd init my-cluster --byzantine --faults 1",
                 [&] { return run_init(flags.path, flags.layout); });
}

Command add_config(CLI::App& app, Flags& flags) {
  CLI::App& group = *app.add_subcommand("config", "Check a configuration, offline");
  group.require_subcommand(1)->footer("Example:\n  sherd config check hosts.toml");
  CLI::App& command = *group.add_subcommand("check", "Validate it, and say which failures and collusion it withstands");
  add_file(command, "PATH", flags.path, "A cluster file, a node.toml, a recovery kit, or a folder")->required();
  return offline(command, flags, "sherd config check hosts.toml", [&] { return check_configuration(flags.path); });
}

Command add_dev(CLI::App& app, Flags& flags) {
  constexpr config::Spellings<DevNet, 3> nets{
      {{"auto", DevNet::automatic}, {"af_xdp", DevNet::af_xdp}, {"udp", DevNet::udp}}};
  DevOptions& options = flags.dev;
  CLI::App* command = app.add_subcommand("dev", "Run a whole cluster on this machine, until Ctrl-C");
  add_folder(*command, "--dir", options.folder, "Laid out, with no password, unless it exists (default ./sherd-dev)");
  add_choice(*command, "--net", options.net, nets,
             "af_xdp is DPDK and needs root; auto takes it if it can (default auto)");
  command->add_flag("--verbose", options.verbose, "Show the nodes' logs, not only their warnings");
  add_layout_flags(*command, options.layout);
  add_byzantine_flags(*command, options.layout);
  command->add_flag("--json", options.json, "Print only a line of JSON, once it is ready");
  add_time(*command, "--timeout", options.timeout, 1ms, longest_timeout,
           "Give up unless it is ready by then (default never)");
  command->footer("Example:\n  sherd dev --net udp\n  redis-cli -p 7379 set greeting hello");
  return {command, [&options] {
            try {
              run_dev(options);
            } catch (const std::exception& error) {
              if (options.json) say(format_json({{"error", error.what()}}));
              throw;
            }
            return success;
          }};
}

std::optional<Address> parse_host(const std::string& text) {
  std::optional<Address> host = Address::parse(text + ":0");
  if (!host) host = Address::parse("[" + text + "]:0");
  return host && host->host != Address{}.host ? host : std::nullopt;
}

MovedMember parse_moved_member(const std::string& text) {
  const size_t equals = text.find('=');
  const auto endpoint = equals == std::string::npos ? std::nullopt : Endpoint::parse(text.substr(equals + 1));
  if (!endpoint || endpoint->port == 0 || endpoint->numeric().value_or(Address{.host = {1}}).host == Address{}.host) {
    throw CLI::ValidationError("--member",
                               fmt::format("expected NAME=HOST:PORT, such as u1=10.0.0.9:7413, found \"{}\"", text));
  }
  return {text.substr(0, equals), *endpoint};
}

Command add_recover(CLI::App& app, Flags& flags) {
  RecoverOptions& options = flags.recover;
  CLI::App& command = *app.add_subcommand("recover", "Make a node that takes over after the trusted site is lost");
  command.add_option("--kit", options.kit, "The cluster's recovery kit")->type_name("FILE")->required();
  add_folder(command, "--out", options.folder, "A folder that is empty or does not exist")->required();
  add_number(command, "--base-port", options.base_port, 1, highest_base_port,
             "Redis on N, control on N+32 and data on N+64 (default 7379)");
  command.add_flag("--no-password", options.no_password, "Let clients on loopback in without a password");
  add_parsed(command, "--host", options.host, "Where the other nodes reach this host (default 127.0.0.1)",
             "one of this host's IP addresses, without a port", parse_host)
      ->type_name("IP");
  const auto move = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.moved.push_back(parse_moved_member(text));
  };
  command
      .add_option_function<std::vector<std::string>>("--member", move, "A control address that is not as in the kit")
      ->type_name("NAME=HOST:PORT");
  return offline(command, flags,
                 "sherd recover --kit recovery-kit --out new-site\n  sherd-node --config new-site/node.toml\n\n"
                 "Starting that node shuts the old trusted nodes out for good.",
                 [&options] { return run_recover(options); });
}

Command add_salvage(CLI::App& app, Flags& flags) {
  CLI::App* command = app.add_subcommand("salvage", "Rebuild the keyspace offline, from data folders alone");
  command->add_option("NODE_DIR", flags.paths, "Stopped nodes' folders, or their data folders")
      ->type_name("")
      ->required();
  command->add_option("--tenant", flags.tenant, "Print this tenant's partitioned keyspace instead, for a dealer")
      ->type_name("NAME");
  add_output_flags(*command, flags);
  command->get_option("--json")->description("End the report on stderr with a line of JSON");
  command->footer(
      "Example:\n  sherd salvage u1 u2 u3 u4 | redis-cli -p 6379 --pipe\n\n"
      "Says on stderr how far it reached, and whether writes may be missing.");
  return {command, [&flags] {
            give_up_after(flags.timeout, false);
            if (flags.tenant) return run_salvage(flags.paths, *flags.tenant, flags.json) ? success : failure;
            run_salvage(flags.paths, flags.json);
            return success;
          }};
}

Command add_import(CLI::App& app, Flags& flags) {
  static constexpr config::Spellings<Existing, 3> choices{
      {{"refuse", Existing::refuse}, {"keep", Existing::keep}, {"replace", Existing::replace}}};
  ImportOptions& options = flags.importing;
  CLI::App& command = *app.add_subcommand("import", "Copy the keys of a running Redis into a cluster");
  command.add_option("--from", options.source, "The Redis: HOST:PORT, tls://HOST:PORT or unix:PATH")
      ->type_name("ADDRESS")
      ->required();
  CLI::Option* secret = add_file(command, "--from-password-file", options.source_password_file, "Holds its password");
  command.add_option("--from-user", options.source_user, "Its ACL user")->type_name("NAME")->needs(secret);
  add_file(command, "--from-tls-authority", options.source_authority, "Verifies it (default the system's authorities)");
  CLI::Option* folder = add_folder(command, "--cluster", options.cluster, "The cluster's folder (default ./sherd-dev)");
  command.add_option("--address", options.addresses, "The cluster's Redis ports, in place of its folder")
      ->type_name("ADDRESS,...")
      ->excludes(folder);
  secret = add_file(command, "--password-file", options.password_file, "Holds the cluster's password");
  command.add_option("--user", options.user, "The cluster's user")->type_name("NAME")->needs(secret);
  add_file(command, "--tls-authority", options.authority, "Verifies the cluster's nodes");
  add_choice(command, "--existing", options.existing, choices,
             "If the cluster has keys: do nothing (default), let them win, or let the source's win");
  add_output_flags(command, flags);
  command.footer(
      "Example:\n  sherd import --from 127.0.0.1:6379 --cluster my-cluster\n\n"
      "Stop the source's writers first: what they do meanwhile may be missing from the copy.\n"
      "Names each key that it cannot copy, and then exits 1.");
  return {&command, [&flags] { return run_import(flags.importing, flags.timeout, flags.json); }};
}

std::vector<Command> add_snapshot(CLI::App& app, Flags& flags) {
  CLI::App& group = *app.add_subcommand("snapshot", "Save, verify or restore a backup");
  group.require_subcommand(1)->footer("Example:\n  sherd snapshot save monday --cluster my-cluster");

  CLI::App& save = *group.add_subcommand("save", "Write one file of shares for each voter, and verify them");
  add_folder(save, "DIR", flags.path, "A folder that is empty or does not exist")->required();
  add_folder(save, "--cluster", flags.admin.folder, "The cluster's folder (default ./sherd-dev)");
  save.add_flag("--plaintext", flags.plaintext, "Write one file that anybody can read");

  CLI::App& verify = *group.add_subcommand("verify", "Check every byte, and rebuild the data in memory");
  verify.add_flag("--partial", flags.partial, "Accept too few files to rebuild it, and check each alone");

  CLI::App& restore = *group.add_subcommand("restore", "Lay out a new cluster that holds the backup");
  add_folder(restore, "--out", flags.path, "A folder that is empty or does not exist")->required();
  add_init_flags(restore, flags.layout);
  for (CLI::App* command : {&verify, &restore})
    command->add_option("PATH", flags.paths, "A backup's files, or its folder")->type_name("")->required();

  return {offline(save, flags, "sherd snapshot save monday --cluster my-cluster",
                  [&] {
                    flags.admin.timeout = longest_timeout;
                    Administrator admin(flags.admin);
                    require_fit("snapshot save", admin.config().description.cluster);
                    return save_snapshot(admin, flags.path, flags.plaintext);
                  }),
          offline(verify, flags, "sherd snapshot verify monday",
                  [&] { return verify_snapshot(flags.paths, flags.partial ? TooFew::allowed : TooFew::refused); }),
          offline(restore, flags, "sherd snapshot restore u1.sherd u3.sherd --out new-cluster --from hosts.toml",
                  [&] { return restore_snapshot(flags.paths, flags.path, flags.layout); })};
}

Command add_sqlite_run(CLI::App& run, SqliteOptions& options) {
  constexpr config::Spellings<sqlite::Keep, 2> sides{
      {{"local", sqlite::Keep::local}, {"cluster", sqlite::Keep::cluster}}};
  add_file(run, "--db", options.file, "The database that the program opens")->required();
  run.add_flag("--async", options.asynchronous, "Commit locally, and replicate in the background");
  add_choice(run, "--keep", options.keep, sides, "Which database counts if the two differ");
  add_time(run, "--commit-timeout", options.commit_timeout, 100ms, 1h, "How long to wait for a quorum (default 10s)");
  run.add_flag("--json", options.json, "Print JSON if Sherd itself fails");
  add_time(run, "--timeout", options.timeout, 1ms, longest_timeout,
           "Give up unless the program can start by then (default never)");
  run.add_option("COMMAND", options.command, "The program and its arguments, after --")->type_name("")->required();
  run.footer(
      "Example:\n  sherd sqlite run --cluster my-cluster --name shop --db shop.db -- python3 shop.py\n\n"
      "Exit codes and signals are the program's own, once it has started.");
  return {&run, [&options] {
            try {
              return static_cast<ExitCode>(run_with_sqlite(options));
            } catch (const std::exception& error) {
              if (options.json) say(format_json({{"error", error.what()}}));
              throw;
            }
          }};
}

std::vector<Command> add_sqlite(CLI::App& app, Flags& flags) {
  SqliteOptions& options = flags.sqlite;
  CLI::App& group = *app.add_subcommand("sqlite", "Replicate an unmodified program's SQLite database");
  group.require_subcommand(1)->footer("Example:\n  sherd sqlite run --name shop --db shop.db -- sqlite3 shop.db");
  CLI::App& run = *group.add_subcommand("run", "Run a program whose commits return only once replicated");
  CLI::App& restore = *group.add_subcommand("restore", "Rebuild a database from the cluster");
  for (CLI::App* command : {&run, &restore}) {
    add_folder(*command, "--cluster", options.cluster, "The cluster's folder (default ./sherd-dev)");
    command->add_option("--name", options.name, "The database's name in the cluster")->type_name("NAME")->required();
  }
  CLI::Option* out = add_file(restore, "--out", options.file, "A file that does not exist");
  CLI::Option* generation =
      add_number(restore, "--generation", options.generation, 1, UINT32_MAX, "An earlier one (default the current)");
  restore.add_flag("--list", options.list, "Show its generations instead")->excludes(out, generation);
  restore.callback([&options] {
    if (!options.list && options.file.empty()) throw CLI::RequiredError("--out or --list");
  });
  CLI::App& status = *group.add_subcommand("status", "Show whether a database is being replicated, and its lag");
  add_file(status, "--db", options.file, "The local database")->required();

  return {add_sqlite_run(run, options),
          offline(restore, flags, "sherd sqlite restore --cluster my-cluster --name shop --out shop.db",
                  [&] { return options.list ? list_sqlite_generations(options) : restore_sqlite(options); }),
          offline(status, flags, "sherd sqlite status --db shop.db", [&] { return report_sqlite_status(options); })};
}

Command add_dealer(CLI::App& app, Flags& flags) {
  DealerOptions& options = flags.dealer;
  CLI::App& command = *app.add_subcommand("dealer", "Serve the partitioned keyspace and CRDTs, or a Byzantine store");
  add_folder(command, "--cluster", options.folder, "The cluster's folder, or a tenant's bundle (default ./sherd-dev)");
  add_number(command, "--port", options.port, 1, UINT16_MAX, "Where it serves Redis, on 127.0.0.1")->required();
  const auto parse_name = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  add_parsed(command, "--tenant", options.tenant, "Whose keys (default the bundle's, or default)", "a name", parse_name)
      ->type_name("NAME");
  CLI::Option* replica =
      add_parsed(command, "--replica", options.replica, "The node that CRDT commands go to", "a name", parse_name)
          ->type_name("NAME");
  add_number(command, "--paillier-bits", options.paillier_bits, 2048, 8192,
             "The size of the counters' key, if it makes one (default 3072)")
      ->needs(replica)
      ->check([](const std::string& text) {
        return std::strtoul(text.c_str(), nullptr, 10) % 128 == 0 ? "" : "it goes from 2048 to 8192, in steps of 128";
      });
  command.add_flag("--veil", options.veil, "Make reads look like writes, and pad values");
  add_time(command, "--deadline", options.deadline, 10ms, 1h, "How long a command may take (default 5s)");
  command.add_flag("--json", options.json, "Print only a line of JSON, once it is ready");
  add_time(command, "--timeout", options.timeout, 1ms, longest_timeout,
           "Give up unless it is ready by then (default never)");
  command.footer("Example:\n  sherd dealer --cluster my-cluster --port 7500\n  redis-cli -p 7500 int.add stock 5");
  return {&command, [&options] {
            try {
              run_dealer(options);
            } catch (const std::exception& error) {
              if (options.json) say(format_json({{"error", error.what()}}));
              throw;
            }
            return success;
          }};
}

ExitCode run_status(const Flags& flags) {
  const Duration timeout = flags.timeout.value_or(1s);
  try {
    if (flags.watch) {
      watch_cluster(open_cluster(flags.admin.folder), timeout, flags.interval, flags.json);
      return success;
    }
    const ClusterReport report = ask_cluster(open_cluster(flags.admin.folder), timeout);
    say(flags.json ? format_json(report) : format_table(report));
    return report.leader() != nullptr ? success : no_leader;
  } catch (const std::exception& error) {
    if (flags.json) say(format_json_failure(error.what()));
    throw;
  }
}

Command add_status(CLI::App& app, Flags& flags) {
  CLI::App* command = app.add_subcommand("status", "Show which nodes are up, and which one leads");
  add_folder(*command, "--cluster", flags.admin.folder, "The cluster's folder (default ./sherd-dev)");
  command->add_flag("--json", flags.json, "Print JSON, with every counter");
  add_time(*command, "--timeout", flags.timeout, 1ms, 1h, "How long to wait for a node (default 1s)");
  CLI::Option* watch = command->add_flag("--watch", flags.watch, "Ask again and again, until Ctrl-C");
  add_time(*command, "--interval", flags.interval, 100ms, 1h, "Between two reports (default 1s)")->needs(watch);
  command->footer(
      "Example:\n  sherd status --cluster my-cluster --watch\n\nExits 0 if a leader is serving, and 3 if none is.");
  return {command, [&flags] { return run_status(flags); }};
}

/// Such as "member add ", as far as the arguments got.
std::string words_of(const CLI::App& app) {
  std::string words;
  for (const CLI::App* named = &app; !named->get_subcommands().empty();) {
    named = named->get_subcommands().front();
    words += named->get_name() + " ";
  }
  return words;
}

ExitCode run(int count, char** arguments) {
  CLI::App app("Sherd keeps a replicated store as secret shares, and speaks the Redis protocol.", "sherd");
  app.set_version_flag("--version", "sherd " SHERD_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(32);

  Flags flags;
  std::vector<Command> commands{add_init(app, flags), add_config(app, flags), add_dev(app, flags),
                                add_status(app, flags)};
  std::ranges::move(add_admin_commands(app), std::back_inserter(commands));
  commands.push_back(add_dealer(app, flags));
  commands.push_back(add_import(app, flags));
  std::ranges::move(add_snapshot(app, flags), std::back_inserter(commands));
  std::ranges::move(add_sqlite(app, flags), std::back_inserter(commands));
  commands.insert(commands.end(), {add_recover(app, flags), add_salvage(app, flags), add_doctor(app), add_bench(app)});
  app.footer(R"(Example:
  sherd dev
  redis-cli -p 7379 set greeting hello
  sherd status

Exit codes: 0 success, 1 failure, 2 bad usage, 3 no leader is serving, 4 not done within --timeout.)");

  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return success;
  } catch (const CLI::ParseError& error) {
    complain(fmt::format("{}\nSee `sherd {}--help`.", error.what(), words_of(app)));
    return bad_usage;
  }
  for (const Command& command : commands) {
    if (*command.app) return command.run();
  }
  complain("name a command\n\n" + app.help());
  return bad_usage;
}

ExitCode exit_code_for(const std::exception& error) {
  if (dynamic_cast<const TimedOut*>(&error) != nullptr) return timed_out;
  return dynamic_cast<const NoLeader*>(&error) != nullptr ? no_leader : failure;
}

}  // namespace

void add_rule_flags(CLI::App& command, InitFlags& flags) {
  add_number(command, "--threshold", flags.threshold, 0, UINT8_MAX,
             "Shares that it takes to read the data (at first 2)");
  add_choice(command, "--scheme", flags.scheme, config::schemes, "How data is split into shares (at first shamir)");
  CLI::Option* q1 = add_number(command, "--q1", flags.q1, 1, UINT8_MAX, "Voters that it takes to elect a leader");
  CLI::Option* q2 = add_number(command, "--q2", flags.q2, 1, UINT8_MAX, "Voters that it takes to commit a write");
  add_number(command, "--grid", flags.grid_columns, 1, UINT8_MAX, "Grid quorums: a write needs one full row")
      ->type_name("COLUMNS")
      ->excludes(q1, q2);
  command.add_flag("--accept-site-loss", flags.accept_site_loss,
                   "Allow a layout that can lose writes with its trusted nodes");
}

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
    return sherd::cli::exit_code_for(error);
  }
}
