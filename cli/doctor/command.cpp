// The flags of `sherd doctor`.
#include <memory>

#include "cli/command_line.hpp"
#include "cli/console.hpp"
#include "cli/doctor/examination.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli {
namespace {

struct DoctorOptions {
  doctor::Question question;
  bool capture = false;
  bool json = false;
  bool strict = false;
};

ExitCode run_doctor(const DoctorOptions& options) {
  if (options.capture) {
    say(doctor::capture_host(options.question));
    return success;
  }
  try {
    const doctor::Report report = doctor::examine(options.question);
    say(options.json ? format_json(report, options.strict) : format_table(report));
    return report.passes(options.strict) ? success : failure;
  } catch (const std::exception& error) {
    if (options.json) say(doctor::format_json_failure(error.what()));
    throw;
  }
}

/// An empty word, as from a variable that is not set, must not turn into a check of something else.
template <typename Target>
CLI::Option* add_name(CLI::App& command, const std::string& flag, Target& target, const std::string& kind,
                      const std::string& help) {
  const auto parse = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  return add_parsed(command, flag, target, help, "a " + kind, parse)->type_name(kind);
}

}  // namespace

Command add_doctor(CLI::App& app) {
  const auto options = std::make_shared<DoctorOptions>();
  doctor::Question& question = options->question;
  CLI::App* command = app.add_subcommand("doctor", "Check a host or a node, and say what to fix. Changes nothing");
  CLI::Option* config = add_name(*command, "--config", question.config, "FILE", "Check what this node needs");
  command->add_option("--set", question.overrides, "Replace a key of that file, as sherd-node does")
      ->type_name("TABLE.KEY=VALUE")
      ->allow_extra_args(false)
      ->needs(config);
  CLI::Option* device =
      add_name(*command, "--device", question.device, "NIC", "Vet a PCI address or an interface before DPDK gets it");
  CLI::Option* folder = add_folder(*command, "--folder", question.folder, "Time syncs here (default the data folder)");
  command->add_flag("--offline", question.offline, "Contact no peer");
  const auto parse = [](std::string_view text) {
    const std::optional<Duration> timeout = parse_duration(text);
    return timeout && *timeout >= 10ms && *timeout <= 1min ? timeout : std::nullopt;
  };
  add_parsed(*command, "--timeout", question.timeout, "How long to wait for each answer (default 3s)",
             "a time from 10ms to 1m with its unit, such as 500ms", parse)
      ->type_name("TIME");
  CLI::Option* json = command->add_flag("--json", options->json, "Print JSON");
  CLI::Option* strict = command->add_flag("--strict", options->strict, "Exit 1 on a warning too");
  CLI::Option* from =
      add_name(*command, "--from", question.capture, "FILE", "Check a capture in place of this host")->excludes(folder);
  command->add_flag("--capture", options->capture, "Print this host's facts, for --from")
      ->excludes(from, device, folder, json, strict);
  command->footer(
      "Example:\n  sherd doctor\n  sherd doctor --device 0000:3b:00.0\n  sherd doctor --config "
      "my-cluster/t1/node.toml\n\n"
      "Run it as the node's user. Exits 0 unless a check fails.");
  return {command, [options] { return run_doctor(*options); }};
}

}  // namespace sherd::cli
