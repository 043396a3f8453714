// All that a dealer knows of the nodes, and all that differs between the two kinds of cluster. A backend takes reads
// and errands from their queues as it has room, and is handed writes.
#pragma once

#include "base/clock.hpp"
#include "client/dealer/draft.hpp"
#include "client/dealer/errands.hpp"
#include "client/dealer/export.hpp"
#include "client/dealer/inquiries.hpp"
#include "client/dealer/settings.hpp"
#include "link/stream.hpp"

namespace sherd::dealer {

class Roster;

class Backend {
 public:
  /// They outlive it.
  struct Wiring {
    ControlNetwork& network;
    Randomness& randomness;
    const Settings& settings;
    Inquiries& inquiries;
    Errands& errands;
  };

  virtual ~Backend() = default;

  /// The first and the last thing in each poll. True if they did any work.
  virtual bool receive(Instant now) = 0;
  virtual bool send(Instant now) = 0;
  virtual Instant deadline() const = 0;

  /// What keeps it from being served. Empty if nothing is known to.
  virtual std::string obstacle() const = 0;
  /// What else may have made a command overdue. Empty if it has no idea.
  virtual std::string why_slow() const { return {}; }
  /// Lines for INFO.
  virtual std::string describe() const = 0;

  /// Null in a Byzantine cluster, whose members never change.
  virtual const Roster* roster() const { return nullptr; }

  /// From now on it keeps a session.
  virtual void begin() = 0;
  /// Whether a draft of that size would go out at once.
  virtual bool can_deal(size_t bytes) const = 0;
  virtual size_t drafts_in_flight() const = 0;
  /// Drafts take effect once, and in the order in which they were given.
  virtual void deal(Draft draft, Settle settle, Instant now) = 0;

  /// `done` runs once, within a poll.
  virtual void export_everything(std::function<void(Export)> done) = 0;
};

std::unique_ptr<Backend> make_partitioned_backend(const Backend::Wiring& wiring);
std::unique_ptr<Backend> make_byzantine_backend(const Backend::Wiring& wiring);

}  // namespace sherd::dealer
