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

spdlog::logger make_logger(std::string_view name, Level least) {
  spdlog::logger made(std::string(name), std::make_shared<spdlog::sinks::stderr_sink_mt>());
  made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %n %l: %v", spdlog::pattern_time_type::utc);
  made.set_level(translate(least));
  return made;
}

spdlog::logger& logger() {
  static spdlog::logger instance = make_logger("sherd", Level::info);
  return instance;
}

}  // namespace

void configure(std::string_view name, Level least) { logger() = make_logger(name, least); }

void write(Level level, fmt::string_view format, fmt::format_args args) {
  if (logger().should_log(translate(level))) logger().log(translate(level), fmt::vformat(format, args));
}

}  // namespace sherd::log
