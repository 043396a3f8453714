// What every command's flags are declared with. It brings in CLI11, so only files that declare flags include it.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <filesystem>
#include <functional>

#include "cli/init_flags.hpp"
#include "cli/outcome.hpp"
#include "node/config/quantities.hpp"
#include "node/config/spellings.hpp"

namespace sherd::cli {

struct Command {
  CLI::App* app;
  /// Called once the flags are parsed, if this command was named.
  std::function<ExitCode()> run;
};

Command add_doctor(CLI::App& app);
Command add_bench(CLI::App& app);
/// Those that change a running cluster.
std::vector<Command> add_admin_commands(CLI::App& app);

/// `parse` returns nothing for text that it does not take.
template <typename Target, typename Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& flag, Target& target, const std::string& help,
                        const std::string& expected, Parse parse) {
  const auto assign = [=, &target](const std::string& text) {
    const auto value = parse(text);
    if (!value) throw CLI::ValidationError(flag, fmt::format("expected {}, found \"{}\"", expected, text));
    target = *value;  // NOLINT(bugprone-optional-value-conversion): only some targets are optional
  };
  return command.add_option_function<std::string>(flag, assign, help);
}

/// Always in decimal. CLI11 would read 010 as eight, and a one-byte number as a letter.
template <typename T>
CLI::Option* add_number(CLI::App& command, const std::string& flag, std::optional<T>& target, unsigned least,
                        unsigned most, const std::string& help) {
  const auto parse = [=](std::string_view text) -> std::optional<T> {
    T value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || value < least || value > most) return std::nullopt;
    return value;
  };
  return add_parsed(command, flag, target, help, fmt::format("a whole number from {} to {}", least, most), parse)
      ->type_name("N");
}

template <typename Target, typename T, size_t N>
void add_choice(CLI::App& command, const std::string& flag, Target& target, const config::Spellings<T, N>& spellings,
                const std::string& help) {
  std::string names;
  for (const auto& spelling : spellings) names += fmt::format("{}{}", names.empty() ? "" : "|", spelling.name);
  const auto parse = [=](std::string_view text) -> std::optional<T> {
    const auto found = std::ranges::find(spellings, text, &config::Spelling<T>::name);
    return found == spellings.end() ? std::nullopt : std::optional(found->value);
  };
  add_parsed(command, flag, target, help, names, parse)->type_name(names);
}

inline CLI::Option* add_folder(CLI::App& command, const std::string& flag, std::filesystem::path& target,
                               const std::string& help) {
  const auto parse = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  return add_parsed(command, flag, target, help, "a folder", parse)->type_name(flag.starts_with('-') ? "DIR" : "");
}

template <typename Target>
CLI::Option* add_file(CLI::App& command, const std::string& flag, Target& target, const std::string& help) {
  const auto parse = [](const std::string& text) {
    // `--json --quiet` is a file's name forgotten.
    return text.empty() || text.starts_with("--") ? std::nullopt : std::optional(text);
  };
  return add_parsed(command, flag, target, help, "a file", parse)->type_name(flag.starts_with('-') ? "FILE" : "");
}

template <typename Target>
CLI::Option* add_time(CLI::App& command, const std::string& flag, Target& target, Duration least, Duration most,
                      const std::string& help) {
  const auto parse = [=](std::string_view text) {
    const std::optional<Duration> time = parse_duration(text);
    return time && *time >= least && *time <= most ? time : std::nullopt;
  };
  const std::string expected =
      fmt::format("a time from {} to {} with its unit, such as 10s", format_duration(least), format_duration(most));
  return add_parsed(command, flag, target, help, expected, parse)->type_name("TIME");
}

inline void add_validity(CLI::App& command, std::optional<unsigned>& days, const std::string& otherwise) {
  const auto parse = [](std::string_view text) -> std::optional<unsigned> {
    const Duration time = parse_duration(text).value_or(0s);
    return time >= 24h && time % 24h == 0s && time <= 36'500 * 24h ? std::optional(static_cast<unsigned>(time / 24h))
                                                                   : std::nullopt;
  };
  add_parsed(command, "--valid-for", days, fmt::format("How long nodes' certificates last (default {})", otherwise),
             "whole days from 1d to 36500d, such as 365d", parse)
      ->type_name("DAYS");
}

/// The flags for t, the quorums and the scheme.
void add_rule_flags(CLI::App& command, InitFlags& flags);

inline constexpr Duration longest_timeout = 30 * 24h;

}  // namespace sherd::cli
