#include "link/link.hpp"

#include <sodium/crypto_shorthash_siphash24.h>

#include <algorithm>
#include <cstddef>

namespace sherd {
namespace {

/// A receipt usually rides the vote that follows the disk write. It goes alone after this long, or this many.
constexpr Duration receipt_delay = 2ms;
constexpr size_t fragments_per_receipt = 48;
constexpr size_t tagged_bytes = offsetof(ClearHeader, filter_tag);

void set_nonce(Aead::Nonce& nonce, uint64_t sequence) {
  store(nonce.data(), uint32_t{0});
  store(nonce.data() + sizeof(uint32_t), sequence);
}

std::array<uint8_t, 8> filter_tag(const ClearHeader& header, const std::array<uint8_t, 16>& key) {
  std::array<uint8_t, 8> tag{};
  crypto_shorthash_siphash24(tag.data(), reinterpret_cast<const uint8_t*>(&header), tagged_bytes, key.data());
  return tag;
}

}  // namespace

Link::Link(const LinkUp& keys, DatagramPort& port, AeadSource& ciphers, LinkCounters& counters)
    : peer_(keys.peer),
      address_(keys.address),
      largest_datagram_(std::min(keys.largest_datagram, port.largest_datagram())),
      port_(port),
      counters_(counters),
      outgoing_id_(keys.outgoing.link_id),
      incoming_id_(keys.incoming.link_id),
      outgoing_filter_(keys.outgoing.filter),
      incoming_filter_(keys.incoming.filter),
      sealer_(ciphers.make(keys.outgoing.seal)),
      opener_(ciphers.make(keys.incoming.seal)) {}

ClearHeader Link::header_for(const Label& label) const {
  return {wire_version, label.kind, label.log.value, outgoing_id_, 0, label.slot.value, label.round, label.epoch.value};
}

inline void Link::frame(Packet& packet, const ClearHeader& header, uint64_t sequence, size_t body_bytes,
                        Aead::Nonce& nonce) {
  set_nonce(nonce, sequence);
  packet.resize(sizeof header + body_bytes + Aead::tag_bytes);
  SHERD_ASSERT(packet.size() <= largest_datagram_);
  std::memcpy(packet.data(), &header, tagged_bytes);
  store(packet.data() + offsetof(ClearHeader, sequence), sequence);
  crypto_shorthash_siphash24(packet.data() + tagged_bytes, packet.data(), tagged_bytes, outgoing_filter_.data());
}

inline void Link::seal(const Packet& packet, const Aead::Nonce& nonce) {
  const MutableBytes body(packet.data() + sizeof(ClearHeader), packet.size() - sizeof(ClearHeader) - Aead::tag_bytes);
  sealer_->seal(nonce, {packet.data(), sizeof(ClearHeader)}, body, body.data() + body.size());
  sealed_bytes_ += std::max(body.size(), KiB);
}

void Link::send(OutgoingMessage message) {
  std::vector<Packet>& packets = message.packets;
  const ClearHeader clear = header_for(message.label);
  const uint64_t first = sending_.next_sequence();
  std::array<Aead::Nonce, 2> nonces;
  const auto frame_fragment = [&](size_t index) {
    const FragmentHeader header{static_cast<uint32_t>(message.bytes), static_cast<uint16_t>(index),
                                static_cast<uint16_t>(message.stride)};
    std::memcpy(packets[index].data() + sizeof(ClearHeader), &header, sizeof header);
    const size_t bytes = std::min(message.stride, message.bytes - index * message.stride);
    frame(packets[index], clear, first + index, sizeof header + bytes, nonces[index % 2]);
  };
  frame_fragment(0);
  for (size_t index = 0; index < packets.size(); ++index) {
    // One ahead, so that the processor hashes the next header while it waits for the cipher.
    if (index + 1 < packets.size()) frame_fragment(index + 1);
    seal(packets[index], nonces[index % 2]);
    sending_.push(std::move(packets[index]));
  }
}

void Link::send(const Label& label, const Signal& signal) { queue_signal(label, &signal); }

void Link::queue_signal(const Label& label, const Signal* signal) {
  unacknowledged_ = 0;
  receipt_due_ = never;
  if (!port_.allocate(1, signals_)) return;
  scratch_.clear();
  Writer{scratch_}(receiving_.receipt());
  if (signal != nullptr) Writer{scratch_}(*signal);
  SHERD_ASSERT(sizeof(ClearHeader) + scratch_.size() + Aead::tag_bytes <= port_.largest_datagram());
  std::memcpy(signals_.back().data() + sizeof(ClearHeader), scratch_.data(), scratch_.size());
  Aead::Nonce nonce;
  frame(signals_.back(), header_for(label), signal_flag | signals_sent_++, scratch_.size(), nonce);
  seal(signals_.back(), nonce);
}

DatagramPort::Burst Link::take_due(Instant now) {
  const bool urgent = unacknowledged_ >= fragments_per_receipt || (unacknowledged_ != 0 && receiving_.incomplete());
  if (urgent || now >= receipt_due_) queue_signal({}, nullptr);
  burst_.clear();
  counters_.retransmitted += sending_.take_due(now, burst_);
  for (const Packet& signal : signals_) burst_.push_back(&signal);
  counters_.sent += burst_.size();
  return {&address_, burst_};
}

std::optional<Arrival> Link::receive(const ClearHeader& header, MutableBytes datagram, Instant now) {
  const MutableBytes body = datagram.subspan(sizeof header, datagram.size() - sizeof header - Aead::tag_bytes);
  Aead::Nonce nonce;
  set_nonce(nonce, header.sequence);
  // The filter tag is the cheaper check, so a flood of forgeries never reaches the cipher.
  if (load<uint64_t>(header.filter_tag.data()) != load<uint64_t>(filter_tag(header, incoming_filter_).data()) ||
      !opener_->open(nonce, datagram.first(sizeof header), body, body.data() + body.size())) {
    ++counters_.dropped_forged;
    return std::nullopt;
  }
  const Label label{header.kind, LogId(header.log), Epoch(header.epoch), header.round, Slot(header.slot)};
  if ((header.sequence & signal_flag) != 0) {
    if (std::optional<Signal> signal = receive_signal(header, body, now))
      return Arrival{peer_, label, std::move(*signal)};
  } else if (std::optional<Bytes> message = receive_fragment(header, body, now)) {
    return Arrival{peer_, label, std::move(*message)};
  }
  return std::nullopt;
}

std::optional<Signal> Link::receive_signal(const ClearHeader& header, ByteView body, Instant now) {
  if (!signals_seen_.admit(header.sequence & ~signal_flag)) {
    ++counters_.dropped_replayed;
    return std::nullopt;
  }
  Reader reader(body);
  const auto receipt = reader.read<Receipt>();
  std::optional<Signal> signal;
  if (header.kind != MessageKind::none) signal = reader.read<Signal>();
  if (!reader.finished() || !sending_.on_receipt(receipt, now)) {
    ++counters_.dropped_malformed;
    return std::nullopt;
  }
  ++counters_.received;
  return signal;
}

std::optional<Bytes> Link::receive_fragment(const ClearHeader& header, ByteView body, Instant now) {
  using Outcome = ReceiveWindow::Outcome;
  Bytes message;
  const Outcome outcome = receiving_.add(header.sequence, body, message);
  if (outcome == Outcome::malformed) {
    ++counters_.dropped_malformed;
    return std::nullopt;
  }
  // A repeat may mean that our receipt was lost, so it earns another. The delay bounds what a replay can cost.
  receipt_due_ = std::min(receipt_due_, now + receipt_delay);
  if (outcome == Outcome::replayed) {
    ++counters_.dropped_replayed;
    return std::nullopt;
  }
  ++counters_.received;
  ++unacknowledged_;
  if (outcome == Outcome::partial) return std::nullopt;
  return message;
}

}  // namespace sherd
