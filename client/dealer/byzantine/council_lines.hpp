// A dealer's lines to the nodes of a Byzantine cluster, one for each seat. A node is heard only under its seat's
// certificate, and nothing that is told here rests on the word of f nodes or fewer.
#pragma once

#include <functional>

#include "client/dealer/line.hpp"
#include "client/dealer/settings.hpp"
#include "protocol/byzantine/dealer_messages.hpp"

namespace sherd::dealer {

class CouncilLines {
 public:
  /// Gets each Outcome, with the size of its frame.
  using Receiver = std::function<void(NodeId from, byzantine::Outcome&& outcome, size_t bytes)>;

  CouncilLines(ControlNetwork& network, Randomness& randomness, const Settings& settings, Receiver receiver);

  bool receive(Instant now);
  bool flush(Instant now);
  Instant deadline() const;

  /// Those that have sent a Bulletin on their present connection.
  NodeSet reached() const { return reached_; }
  /// Enough of them would take a request. Whether they have a primary does not count, since it takes a request to make
  /// them replace a bad one.
  bool can_send() const;
  /// Why a request would not be served. Empty if nothing is known against it.
  std::string obstacle() const;
  /// As each node says of its own.
  size_t full_disks() const;
  /// Enough of them would take a request, but too few one that has shares.
  bool lacks_space() const;
  /// Whether a BareWrite is allowed, and likely to be ordered.
  bool can_send_bare() const;

  /// These two need can_send(). Some correct node has got that far, and some correct node no further.
  Slot executed() const;
  byzantine::View view() const;

  /// These three are of a node that is reached. What was sent under an earlier number may have been lost.
  uint64_t connection(NodeId node) const { return contact(node).number; }
  size_t backlog(NodeId node) const { return contact(node).line->backlog(); }
  void send(NodeId node, const byzantine::FromDealer& message);

  /// For the pings.
  void set_session(const partition::Session& session) { session_ = session; }
  /// Tells each node that has not been told of it on its present connection.
  void complain(NodeId offender, Offence offence);
  NodeSet offenders() const { return offenders_; }

 private:
  struct Contact {
    NodeId node;
    /// Nothing if no seed has the seat's name.
    std::optional<Line> line;
    uint64_t number = 0;
    /// The latest, while the node is reached.
    byzantine::Bulletin bulletin;
    std::vector<std::pair<NodeId, Offence>> told;
  };

  const Contact& contact(NodeId node) const { return contacts_[node.value - 1U]; }
  bool attend(Contact& contact, Instant now);
  void greet(Contact& contact, Instant now);
  void hear(Contact& contact, const Bytes& frame);
  size_t count_bulletins(bool (*holds)(const byzantine::Bulletin&)) const;
  template <typename Value>
  Value vouched(Value byzantine::Bulletin::* field) const;
  std::string why_unreached() const;

  ControlNetwork& network_;
  const byzantine::Council& council_;
  Receiver receiver_;
  partition::CouncilGreeting greeting_;
  partition::Session session_;
  /// In the order of the seats.
  std::vector<Contact> contacts_;
  NodeSet reached_;
  NodeSet offenders_;
};

}  // namespace sherd::dealer
