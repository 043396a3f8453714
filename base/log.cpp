#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <memory>
#include <string>

namespace sherd::log {
namespace {

spdlog::level::level_enum translate(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                              spdlog::level::off};
  return levels.at(static_cast<size_t>(level));
}

/// A peer's words or a path need not be UTF-8, so bytes beyond ASCII are escaped one by one.
std::string json_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
    escaped += plain ? std::string(1, letter) : fmt::format("\\u{:04x}", static_cast<unsigned char>(letter));
  }
  return escaped;
}

Format chosen_format = Format::text;

spdlog::logger make_logger(std::string_view name, Level least) {
  spdlog::logger made(std::string(name), std::make_shared<spdlog::sinks::stderr_sink_mt>());
  made.set_pattern(chosen_format == Format::json
                       ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","node":"%n","level":"%l","message":"%v"})"
                       : "%Y-%m-%dT%H:%M:%S.%eZ %n %l: %v",
                   spdlog::pattern_time_type::utc);
  made.set_level(translate(least));
  return made;
}

spdlog::logger& logger() {
  static spdlog::logger instance = make_logger("sherd", Level::info);
  return instance;
}

}  // namespace

void configure(std::string_view name, Level least, Format format) {
  chosen_format = format;
  logger() = make_logger(name, least);
}

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!logger().should_log(translate(level))) return;
  const std::string message = fmt::vformat(format, args);
  logger().log(translate(level), chosen_format == Format::json ? json_escaped(message) : message);
}

}  // namespace sherd::log
