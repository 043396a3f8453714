// What a benchmark says on stderr while it works.
#pragma once

#include <string_view>

#include "base/clock.hpp"

namespace sherd::cli::bench {

class Progress {
 public:
  explicit Progress(bool quiet);

  /// How often update() is worth calling.
  Duration period() const { return terminal_ ? 250ms : 1000ms; }
  /// A line that stays.
  void note(std::string_view line) const;
  /// On a terminal the next line replaces it. An empty one only clears the last.
  void update(std::string_view line) const;

 private:
  bool quiet_;
  bool terminal_;
};

}  // namespace sherd::cli::bench
