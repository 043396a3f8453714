// The connections between the nodes of a cluster, untrusted ones included. They outlast epochs, so a peer is known
// by its data folder.
//
// Either end may dial, since a site may take no calls and a node that sleeps makes none. Of two connections, both ends
// keep the one that the lower folder dialled.
#pragma once

#include <map>

#include "base/codec.hpp"
#include "controlplane/line.hpp"
#include "protocol/partition/dealer_messages.hpp"

namespace sherd {

class Lane;

class Mesh {
 public:
  using PeerGreeting = partition::PeerGreeting;

  class Owner {
   public:
    virtual ~Owner() = default;
    /// While false, nothing is read.
    virtual bool has_room() const = 0;
    /// For a certificate that names no folder.
    virtual bool may_own(const FolderId& folder, const Identity& identity) const = 0;
    virtual void on_opened(const FolderId& peer, const Identity& identity) = 0;
    virtual void on_closed(const FolderId& peer) = 0;
    /// False if it is malformed or the peer may not send it, which closes the connection.
    virtual bool on_message(const FolderId& peer, const Bytes& encoded) = 0;
  };

  /// `service` names it in the log.
  Mesh(std::string service, const PeerGreeting& own, ControlNetwork& network, Owner& owner)
      : service_(std::move(service)), own_(own), network_(network), owner_(owner) {}

  /// In place of those before. Connections that are open stay so.
  void dial(const std::map<FolderId, Endpoint>& peers);
  /// Before it connects: that peer's messages go through this lane, which outlives the mesh.
  void route(const FolderId& peer, Lane& lane) { peers_[peer].lane = &lane; }
  void take(Line line, const PeerGreeting& greeting, Instant now);

  bool receive(Instant now);
  bool flush();
  Instant deadline() const;

  /// Dropped unless the connection is open. The caller bounds the queue by looking at backlog().
  void send(const FolderId& peer, Bytes encoded);
  size_t backlog(const FolderId& peer) const;

 private:
  struct Peer {
    std::optional<Endpoint> address;
    Line line;
    /// Null where the stream is the only way.
    Lane* lane = nullptr;
    bool dialled_by_lower = false;
    /// Until it has been greeted back.
    Line attempt;
    Instant dial_at;
    Duration pause{};
    std::string last_complaint;
  };

  std::string objection(const PeerGreeting& greeting, const Identity& identity) const;
  bool pursue(const FolderId& folder, Peer& peer, Instant now);
  void establish(const FolderId& folder, Peer& peer, Line line, bool dialled_by_lower, Instant now);
  bool listen(const FolderId& folder, Peer& peer, Instant now);
  bool take_next(const FolderId& folder, Peer& peer);
  void end(const FolderId& folder, Peer& peer, Instant now);

  std::string service_;
  PeerGreeting own_;
  ControlNetwork& network_;
  Owner& owner_;
  std::map<FolderId, Peer> peers_;
  Instant now_;
};

}  // namespace sherd
