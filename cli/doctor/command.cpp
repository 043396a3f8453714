#include "cli/command_line.hpp"

namespace sherd::cli {

Command add_doctor(CLI::App& app) {
  return {app.add_subcommand("doctor"), [] { return failure; }};
}

}  // namespace sherd::cli
