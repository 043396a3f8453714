// A unit of work that an event loop, or a simulator, runs by turns. Stages share nothing but rings.
#pragma once

#include "base/clock.hpp"

namespace sherd {

class Stage {
 public:
  virtual ~Stage() = default;

  /// Does a bounded amount of work and never blocks. Returns true if it did any: once every stage of a loop has
  /// returned false, the loop may sleep until a descriptor, a ring or a deadline wakes it.
  virtual bool poll(Instant now) = 0;

  /// When poll() must next run even if nothing arrives.
  virtual Instant deadline() const { return never; }
};

}  // namespace sherd
