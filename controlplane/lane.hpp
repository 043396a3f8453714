// One peer's messages, by sealed datagrams while those get through, and by the control stream otherwise. Whichever way
// each goes, they are delivered once and in order for as long as the connection lasts.
//
// Each Cargo and each Partitioned frame takes the next number, and the receiver delivers by number.
// Invariants:
//  - Nothing goes on the stream before all that precedes it is confirmed or on the stream. So the stream has no gaps,
//    and a Partitioned frame needs no number written in it.
//  - A window bounds one Cargo, and all that has gone by datagrams and is not confirmed. A peer that exceeds it loses
//  its connection.
#pragma once

#include <deque>
#include <map>

#include "controlplane/link_agreement.hpp"
#include "protocol/ferry_messages.hpp"

namespace sherd {

class Lane {
 public:
  /// What is not confirmed within `patience` is sent again on the stream, which is then used until a probe succeeds.
  Lane(NodeId self, NodeId peer, const PortDescription& port, Duration patience, FerryRings& rings,
       Randomness& randomness);

  /// The channel must last until close(). The peer need not have a port.
  void open(ControlChannel& channel);
  void close();

  /// False if it is of no kind that the lane takes. Every frame is offered, and only once next() has nothing.
  bool take(ControlMessage& frame);
  void take(const Ferried& arrival);
  void rekey();
  std::optional<Bytes> next();

  /// Only while it is open.
  void send(Bytes message);
  /// Once a turn, open or not. It leaves the channel to be flushed.
  bool flush(Instant now);
  Instant deadline() const;

  /// Beside the channel's.
  size_t backlog() const { return trip_.waiting_bytes + trip_.unconfirmed_weight; }
  bool uses_datagrams() const { return trip_.passable; }
  uint64_t fallbacks() const { return fallbacks_; }

 private:
  struct Unconfirmed {
    Cargo cargo;
    size_t weight = 0;
    Instant sent_at;
  };

  /// All that ends with the connection.
  struct Trip {
    ControlChannel* channel = nullptr;
    std::optional<uint32_t> incoming_id;

    std::deque<Bytes> waiting;
    size_t waiting_bytes = 0;
    uint64_t next_out = 0;
    std::deque<Unconfirmed> unconfirmed;
    size_t unconfirmed_weight = 0;
    /// So many of the first of those are on the stream too.
    size_t repeated = 0;

    uint64_t next_in = 0;
    std::map<uint64_t, Cargo> early;
    size_t early_weight = 0;
    std::deque<Bytes> ready;
    bool owes_confirmation = false;
    Instant confirm_at = never;
    Instant keep_alive_at;

    bool passable = false;
    uint64_t probes = 0;
    std::optional<uint64_t> echo_owed;
    Instant probe_at = never;
    Duration pause{};
    Instant failed_at;
  };

  void take_offer(const LinkOffer& offer);
  void take_confirmation(uint64_t confirmed);
  void hold(Cargo cargo);
  void unload(Cargo& cargo);

  bool hand_over_keys();
  bool can_ferry();
  void ferry(const Freight& freight);
  void fall_back(Instant now);
  bool ferry_waiting(Instant now);
  void stream_first_waiting();
  void repeat_on_stream();
  bool probe(Instant now);
  bool confirm(Instant now);

  NodeId peer_;
  size_t largest_datagram_;
  Duration patience_;
  FerryRings& rings_;
  LinkAgreement agreement_;
  Trip trip_;
  /// What the ferry has yet to be told. Only the latest matters.
  std::optional<ToFerry> news_;
  uint64_t fallbacks_ = 0;
};

}  // namespace sherd
