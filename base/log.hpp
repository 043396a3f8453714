// Messages for the operator, on stderr. Keys, values, shares and credentials never go here.
#pragma once

#include <fmt/core.h>

#include <string_view>

namespace sherd::log {

enum class Level { debug, info, warning, error, off };

/// With `json`, each line is an object with the keys time, node, level and message.
enum class Format { text, json };

/// Call before starting threads. `name` is in every line.
void configure(std::string_view name, Level least, Format format = Format::text);
void write(Level level, fmt::string_view format, fmt::format_args args);

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, format, fmt::make_format_args(args...));
}
template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, format, fmt::make_format_args(args...));
}
template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, format, fmt::make_format_args(args...));
}
template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, format, fmt::make_format_args(args...));
}

}  // namespace sherd::log
