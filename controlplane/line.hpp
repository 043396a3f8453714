// A control channel that is closed once it has been silent for too long.
#pragma once

#include <algorithm>
#include <memory>

#include "base/clock.hpp"
#include "link/control_channel.hpp"

namespace sherd {

struct Line {
  static constexpr Duration keep_alive_every = 1s;
  static constexpr Duration longest_silence = 5s;

  /// Null while there is no connection.
  std::unique_ptr<ControlChannel> channel;
  Instant heard_at;
  uint64_t bytes_heard = 0;

  void open(std::unique_ptr<ControlStream> stream, Instant now) {
    *this = {std::make_unique<ControlChannel>(std::move(stream)), now};
  }
  void watch(Instant now) {
    if (std::exchange(bytes_heard, channel->bytes_received()) != channel->bytes_received()) heard_at = now;
    if (now >= deadline()) channel->close("it has been silent for 5 s");
  }
  Instant deadline() const { return heard_at + longest_silence; }
};

/// A peer's words, made safe for a log.
inline std::string safe_to_log(const std::string& text) {
  std::string shown = text.substr(0, 300);
  std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return shown;
}

}  // namespace sherd
