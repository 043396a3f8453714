#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "node/host.hpp"

namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

bool logs_json = false;

int run(int argc, char** argv) {
  CLI::App app{"Runs one Sherd node in the foreground, until SIGTERM or SIGINT. SIGHUP reloads its certificates.",
               "sherd-node"};
  app.footer(
      "Example:\n  sherd-node --config cluster/t1/node.toml\n\n"
      "Exit codes: 0 after a signal, 1 if the node cannot start or has to stop, 2 for a mistake in the arguments.");
  app.set_version_flag("--version", "sherd-node " SHERD_VERSION);
  std::string file;
  std::vector<std::string> overrides;
  app.add_option("--config", file, "The node's configuration")->required()->type_name("FILE");
  app.add_option("--set", overrides, "Overrides one setting; may be repeated")
      ->type_name("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  }

  const sherd::NodeConfig config = sherd::load_node_config(file, overrides);
  sherd::log::configure(config.cluster.member(config.self).name, config.log_level, config.log_format);
  logs_json = config.log_format == sherd::log::Format::json;
  sherd::run_on_host(config);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    if (logs_json) {
      sherd::log::error("{}", error.what());
    } else {
      std::fprintf(stderr, "sherd-node: %s\n", error.what());
    }
    return exit_failure;
  }
}
