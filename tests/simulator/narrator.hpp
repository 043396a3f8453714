// The story that --verbose tells on stderr, in simulated milliseconds.
#pragma once

#include <fmt/core.h>

#include "base/clock.hpp"
#include "base/log.hpp"

namespace sherd::sim {

class Narrator {
 public:
  Narrator(const Clock& clock, bool verbose) : clock_(clock), began_(clock.now()), verbose_(verbose) {}

  template <typename... Args>
  void operator()(fmt::format_string<Args...> format, const Args&... args) const {
    if (verbose_) tell(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  /// Whose log comes next.
  void speak_as(const std::string& name) const {
    if (verbose_) log::configure(fmt::format("{:9.2f} {}", elapsed_ms(), name), log::Level::debug);
  }
  bool verbose() const { return verbose_; }

 private:
  void tell(const std::string& line) const { fmt::print(stderr, "{:34.2f} {}\n", elapsed_ms(), line); }
  double elapsed_ms() const { return std::chrono::duration<double, std::milli>(clock_.now() - began_).count(); }

  const Clock& clock_;
  Instant began_;
  bool verbose_;
};

}  // namespace sherd::sim
