#include "cli/command_line.hpp"

namespace sherd::cli {

Command add_bench(CLI::App& app) {
  return {app.add_subcommand("bench"), [] { return failure; }};
}

}  // namespace sherd::cli
