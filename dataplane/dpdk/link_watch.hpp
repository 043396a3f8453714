// Follows a device's link through its flaps, and says when to report it and when to announce the port's address.
#pragma once

#include <optional>

#include "base/clock.hpp"

namespace sherd {

class LinkWatch {
 public:
  static constexpr Duration look_every = 100ms;
  /// A NIC that has just started is still negotiating, which is no fault.
  static constexpr Duration time_to_negotiate = 5s;
  /// A switch may drop what comes first on a link that has just returned.
  static constexpr int announcements = 3;
  static constexpr Duration announce_every = 1s;

  struct Steps {
    bool report = false;
    bool announce = false;

    bool operator==(const Steps&) const = default;
  };

  explicit LinkWatch(Instant started) : started_(started) {}

  bool due(Instant now) const { return now >= next_look_; }

  Steps observe(bool up, Instant now) {
    next_look_ = now + look_every;
    if (!up && !reported_ && now < started_ + time_to_negotiate) return {};
    Steps steps{.report = reported_ != up};
    reported_ = up;
    if (steps.report) {
      announcements_left_ = up ? announcements : 0;
      next_announcement_ = now;
    }
    if (announcements_left_ != 0 && now >= next_announcement_) {
      steps.announce = true;
      --announcements_left_;
      next_announcement_ = now + announce_every;
    }
    return steps;
  }

 private:
  Instant started_;
  Instant next_look_{};
  std::optional<bool> reported_;
  int announcements_left_ = 0;
  Instant next_announcement_{};
};

}  // namespace sherd
