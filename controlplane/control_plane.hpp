// The stage that does everything slow or rare in one epoch: connections and link keys, elections, catch-up, forwarding
// between sidecars, and status. It meets the dataplane, the log and the sidecar only in rings.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "base/stage.hpp"
#include "controlplane/gatherer.hpp"
#include "controlplane/page_server.hpp"
#include "controlplane/sessions.hpp"
#include "link/datagram_filter.hpp"
#include "protocol/election.hpp"
#include "protocol/sidecar_messages.hpp"

namespace sherd {

class ControlPlane final : public Stage, private Sessions::Owner, private Gatherer::Owner {
 public:
  class Overseer {
   public:
    virtual ~Overseer() = default;
    virtual void on_tidings(const Tidings& tidings) = 0;
    virtual void on_opened(const Member& peer) = 0;
    /// From a trusted peer. False if it is not a kind that is passed on.
    virtual bool on_notice(const Chore& chore) = 0;
  };

  struct Wiring {
    Overseer& overseer;
    PlaneRings& planes;
    LogRings& log;
    SidecarRings& sidecar;
    ControlNetwork& network;
    Randomness& randomness;
    /// Only its counters are read. May be null.
    const DatagramFilter* filter = nullptr;
  };

  /// The charter has the addresses to dial, and must outlive it.
  ControlPlane(const Charter& charter, NodeId self, const Tuning& tuning, const PortDescription& port,
               const Standing& at_start, Wiring wiring);

  bool poll(Instant now) override;
  Instant deadline() const override;

  NodeStatus status() const;
  const Standing& standing() const { return standing_; }
  const Charter& charter() const { return charter_; }
  NodeId self() const { return self_; }
  Sessions& sessions() { return sessions_; }
  void campaign_after(Duration delay) { election_.begin_after(delay); }
  bool take_over(Instant now) { return election_.take_over(now); }

 private:
  bool has_room() override;
  void on_opened(NodeId peer) override;
  void on_keys(const LinkUp& keys) override;
  void on_closed(NodeId peer) override;
  void on_outdated(NodeId witness) override;
  void on_tidings(const Tidings& tidings) override { wiring_.overseer.on_tidings(tidings); }
  bool on_message(NodeId peer, ControlMessage message, Instant now) override;

  NodeSet reachable() const override;
  void fetch(NodeId voter, const Fetch& fetch) override;
  void found(Findings findings) override;
  void regenerated(NodeId voter, Repair repair) override;
  void recalled(Recalled recalled) override { wiring_.sidecar.recalled.push(std::move(recalled)); }

  bool take_from_dataplane(Instant now);
  void on_standing(const Standing& standing);
  bool serve_pages(Instant now);
  bool relay();
  bool hand_over();

  const Charter& charter_;
  const Cluster& cluster_;
  NodeId self_;
  std::string port_kind_;
  Wiring wiring_;
  /// What the rings had no room for. Nothing new is taken in until these are empty again.
  std::deque<ToDataplane> to_dataplane_;
  std::deque<RelayEvent> to_sidecar_;

  Election election_;
  Sessions sessions_;
  PageServer pages_;
  Gatherer gatherer_;

  Instant now_;
  Standing standing_;
  NodeSet linked_;
  uint64_t entries_regenerated_ = 0;
  uint64_t links_keyed_ = 0;
};

}  // namespace sherd
