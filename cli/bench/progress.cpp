#include "cli/bench/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace sherd::cli::bench {
namespace {

constexpr const char* clear_line = "\r\x1b[K";
/// A line that wraps cannot be replaced.
constexpr size_t longest_update = 79;

}  // namespace

Progress::Progress(bool quiet) : quiet_(quiet), terminal_(isatty(STDERR_FILENO) != 0) {}

void Progress::note(std::string_view line) const {
  if (!quiet_) std::fputs(fmt::format("{}{}\n", terminal_ ? clear_line : "", line).c_str(), stderr);
}

void Progress::update(std::string_view line) const {
  if (!terminal_) {
    if (!line.empty()) note(line);
  } else if (!quiet_) {
    std::fputs(fmt::format("{}{}", clear_line, line.substr(0, longest_update)).c_str(), stderr);
  }
}

}  // namespace sherd::cli::bench
