// The sealed datagram link to one peer, under one pair of keys. Datagrams are sealed and opened in place.
// Nothing in a datagram is acted on before its tag is checked, and nothing is delivered twice.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "link/outgoing_message.hpp"
#include "link/receive_window.hpp"
#include "link/send_window.hpp"
#include "protocol/plane_messages.hpp"

namespace sherd {

struct Arrival {
  NodeId from;
  Label label;
  /// A signal, or a whole reliable message.
  std::variant<Signal, Bytes> content;
};

class Link {
 public:
  Link(const LinkUp& keys, DatagramPort& port, AeadSource& ciphers, LinkCounters& counters);

  /// Seals the message and queues it.
  void send(OutgoingMessage message);
  /// Goes out with the next flush, or is lost if there is no packet to spare.
  void send(const Label& label, const Signal& signal);
  /// With the next flush, and not after its delay.
  void send_receipt_if_owed() {
    if (receipt_due_ != never) receipt_due_ = Instant{};
  }
  /// What is due to be transmitted, if anything. Call sent() once it has been.
  DatagramPort::Burst take_due(Instant now);
  void sent() { signals_.clear(); }

  /// `datagram` is at least a header and a tag long, and carries this link's id.
  std::optional<Arrival> receive(const ClearHeader& header, MutableBytes datagram, Instant now);

  Instant deadline() const { return std::min(sending_.deadline(), receipt_due_); }
  uint32_t incoming_id() const { return incoming_id_; }
  size_t largest_datagram() const { return largest_datagram_; }
  uint64_t first_missing() const { return receiving_.first_missing(); }
  size_t held() const { return sending_.held(); }
  /// Each datagram counts as at least 1 KiB, which bounds their number too.
  uint64_t sealed_bytes() const { return sealed_bytes_; }

 private:
  using FilterKey = std::array<uint8_t, 16>;

  ClearHeader header_for(const Label& label) const;
  /// Writes the clear header with that sequence, and the nonce that goes with it.
  void frame(Packet& packet, const ClearHeader& header, uint64_t sequence, size_t body_bytes, Aead::Nonce& nonce);
  void seal(const Packet& packet, const Aead::Nonce& nonce);
  void queue_signal(const Label& label, const Signal* signal);
  std::optional<Signal> receive_signal(const ClearHeader& header, ByteView body, Instant now);
  std::optional<Bytes> receive_fragment(const ClearHeader& header, ByteView body, Instant now);

  NodeId peer_;
  Address address_;
  size_t largest_datagram_;
  DatagramPort& port_;
  LinkCounters& counters_;
  uint32_t outgoing_id_;
  uint32_t incoming_id_;
  FilterKey outgoing_filter_;
  FilterKey incoming_filter_;
  std::unique_ptr<Aead> sealer_;
  std::unique_ptr<Aead> opener_;
  uint64_t sealed_bytes_ = 0;

  SendWindow sending_;
  uint64_t signals_sent_ = 0;
  std::vector<Packet> signals_;
  Buffer scratch_;
  std::vector<const Packet*> burst_;

  ReceiveWindow receiving_;
  ReplayWindow signals_seen_;
  size_t unacknowledged_ = 0;
  Instant receipt_due_ = never;
};

}  // namespace sherd
