// The dataplane of a node whose protocol runs on another stage: it owns the datagram port and the links, and carries
// bytes that it does not look into. What it cannot take at once it drops, and the sender's lane makes up for that.
//
// No peer can use up the packets of another.
#pragma once

#include <deque>

#include "base/stage.hpp"
#include "dataplane/nap.hpp"
#include "link/links.hpp"
#include "protocol/ferry_messages.hpp"

namespace sherd {

class Ferry final : public Stage {
 public:
  static size_t packets_needed(const Cluster& cluster);

  /// The rings, the port and the ciphers outlive it.
  Ferry(LogId log, size_t rekey_bytes, FerryRings& rings, DatagramPort& port, AeadSource& ciphers);
  ~Ferry() override;

  bool poll(Instant now) override;
  Instant deadline() const override;

 private:
  bool take_from_lanes();
  void send(const Ferried& ferried);
  bool take_from_network(Instant now);
  bool hand_over();
  bool report(Instant now);

  Label label_;
  size_t rekey_bytes_;
  FerryRings& rings_;
  DatagramPort& port_;
  Links links_;
  Nap nap_;
  std::vector<Arrival> arrivals_;
  std::deque<Ferried> waiting_;
  LinkCounters reported_;
  Instant report_at_;
  bool report_pending_ = false;
};

}  // namespace sherd
