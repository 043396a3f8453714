// Decides when the voters that a quorum does not wait for hear of a leader's entries, or of its reads.
//
// A small message costs a voter a wake-up, and perhaps a sync, whatever it holds. So while they come quickly, only the
// Q2 that answered the last one first gets each at once. The spares get them in bulk, an interval apart, and such a
// bulk is their chance to answer first. Everyone gets at once what comes alone or is large, and everything while a
// quorum takes longer than the interval to answer, as across a WAN.
//
// Safety does not depend on this. When one of the quick voters stalls, a quorum is late by at most the interval.
#pragma once

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "protocol/identifiers.hpp"

namespace sherd {

/// A number is a slot, or a read's ticket.
class Spares {
 public:
  /// With an interval of zero, nothing is ever held back.
  explicit Spares(Duration interval) : interval_(interval) {}

  /// There are now messages up to `last`, with that many bytes in all.
  void advance(uint64_t last, uint64_t bytes, Instant now);
  void on_quorum(uint64_t number, NodeSet answered, Instant now);
  /// It cannot be counted on to answer.
  void on_trouble(NodeId node);

  NodeSet quick() const { return quick_; }
  /// Everyone may be sent what is numbered up to here.
  uint64_t released() const { return released_; }
  Instant deadline() const { return held_since_ == never ? never : held_since_ + interval_; }

 private:
  Duration interval_;
  /// Empty while nothing is to be held back.
  NodeSet quick_;
  uint64_t last_ = 0;
  uint64_t released_ = 0;
  uint64_t released_bytes_ = 0;
  Instant released_at_;
  Instant held_since_ = never;

  /// One release at a time is timed.
  uint64_t timed_ = 0;
  Instant timed_from_ = never;
  bool near_ = false;
};

}  // namespace sherd
