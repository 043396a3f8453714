// A member's control connections to the others of its epoch: it checks who is at the other end and what they may ask,
// and agrees each datagram link's keys over them. A link lives exactly as long as its connection.
//
// Peers also remember how far each other's folders have got, which exposes a voter restored from an older copy.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/randomness.hpp"
#include "controlplane/admission.hpp"
#include "controlplane/line.hpp"
#include "controlplane/link_agreement.hpp"

namespace sherd {

class Sessions {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    /// While false, nothing is read from members.
    virtual bool has_room() = 0;
    virtual void on_opened(NodeId peer) = 0;
    virtual void on_keys(const LinkUp& keys) = 0;
    virtual void on_closed(NodeId peer) = 0;
    /// The peer remembers more of this node's folder than it held at start. Called once; no peer is spoken to again.
    virtual void on_outdated(NodeId witness) = 0;
    /// Only messages that the peer's role allows. False if it is malformed, which closes the connection.
    virtual bool on_message(NodeId peer, ControlMessage message, Instant now) = 0;
    /// From a peer that is in another epoch.
    virtual void on_tidings(const Tidings& tidings) = 0;
  };

  Sessions(const Charter& charter, NodeId self, const PortDescription& port, const Standing& at_start,
           ControlNetwork& network, Randomness& randomness, Owner& owner);

  Hello hello() const { return admission_.hello(); }
  /// Why a peer that has dialled is refused. Empty if it is not.
  std::string objection(const Hello& hello, const Identity& identity) const;
  /// The connection of a peer that is not refused, and has been sent this node's hello.
  void take(Line line, const Hello& hello, Instant now);
  const Admission& admission() const { return admission_; }

  void on_standing(const Standing& standing);
  bool receive(Instant now);
  bool flush();
  Instant deadline() const;

  NodeSet open() const { return open_; }
  bool knows_epochs(NodeId peer) const { return sessions_.at(peer).knows_epochs; }
  /// Dropped unless the session is open. The caller bounds the queue by looking at backlog().
  void send(NodeId peer, const ControlMessage& message);
  size_t backlog(NodeId peer) const;
  void rekey(NodeId peer);

  uint64_t refused() const { return refused_; }

 private:
  struct Session {
    const Member* member = nullptr;
    LinkAgreement link;
    Endpoint address;
    bool dials = false;
    bool knows_epochs = false;
    Line connection;
    Instant dial_at;
    Duration dial_pause;
    Instant keep_alive_at;
    std::string last_complaint;
    FolderProgress remembered;
  };

  bool tend(Session& session, Instant now);
  void handle(Session& session, ControlMessage message, Instant now);
  void begin(Session& session, const Hello& hello, Instant now);
  void end(Session& session, Instant now);
  void check_memory(const Session& witness, const FolderProgress& remembered);
  void shut_out_excluded();

  const Member& self_;
  Admission admission_;
  uint64_t progress_at_start_;
  FolderProgress progress_;
  bool outdated_ = false;
  ControlNetwork& network_;
  Owner& owner_;
  std::map<NodeId, Session> sessions_;
  NodeSet open_;
  uint64_t refused_ = 0;
};

}  // namespace sherd
