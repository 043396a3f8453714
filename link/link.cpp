#include "link/link.hpp"

#include <sodium/crypto_shorthash_siphash24.h>

#include <algorithm>
#include <cstddef>

namespace sherd {
namespace {

/// A receipt usually rides the vote that follows the disk write. It goes alone after this long, or this many.
constexpr Duration receipt_delay = 2ms;
constexpr size_t fragments_per_receipt = 48;

Aead::Nonce nonce_for(uint64_t sequence) {
  Aead::Nonce nonce{};
  store(nonce.data() + 4, sequence);
  return nonce;
}

std::array<uint8_t, 8> filter_tag(const ClearHeader& header, const std::array<uint8_t, 16>& key) {
  std::array<uint8_t, 8> tag{};
  crypto_shorthash_siphash24(tag.data(), reinterpret_cast<const uint8_t*>(&header), offsetof(ClearHeader, filter_tag),
                             key.data());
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

void Link::seal(Packet& packet, const Label& label, uint64_t sequence, size_t body_bytes) {
  ClearHeader header{wire_version, label.kind,       label.log.value, outgoing_id_,
                     sequence,     label.slot.value, label.round,     label.epoch.value};
  header.filter_tag = filter_tag(header, outgoing_filter_);
  std::memcpy(packet.data(), &header, sizeof header);
  uint8_t* body = packet.data() + sizeof header;
  packet.resize(sizeof header + body_bytes + Aead::tag_bytes);
  SHERD_ASSERT(packet.size() <= port_.largest_datagram());
  sealer_->seal(nonce_for(sequence), {packet.data(), sizeof header}, {body, body_bytes}, body + body_bytes);
  sealed_bytes_ += std::max(body_bytes, KiB);
}

void Link::send(OutgoingMessage message) {
  FragmentHeader header{static_cast<uint32_t>(message.bytes), 0, static_cast<uint16_t>(message.stride)};
  for (Packet& packet : message.packets) {
    std::memcpy(packet.data() + sizeof(ClearHeader), &header, sizeof header);
    seal(packet, message.label, sending_.next_sequence(),
         sizeof header + message.run_at(header.index * message.stride));
    sending_.push(std::move(packet));
    ++header.index;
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
  seal(signals_.back(), label, signal_flag | signals_sent_++, scratch_.size());
}

bool Link::flush(Instant now) {
  const bool urgent = unacknowledged_ >= fragments_per_receipt || (unacknowledged_ != 0 && receiving_.incomplete());
  if (urgent || now >= receipt_due_) queue_signal({}, nullptr);
  burst_.clear();
  counters_.retransmitted += sending_.take_due(now, burst_);
  for (const Packet& signal : signals_) burst_.push_back(&signal);
  if (burst_.empty()) return false;
  port_.send(address_, burst_);
  counters_.sent += burst_.size();
  signals_.clear();
  return true;
}

std::optional<Arrival> Link::receive(const ClearHeader& header, MutableBytes datagram, Instant now) {
  const MutableBytes body = datagram.subspan(sizeof header, datagram.size() - sizeof header - Aead::tag_bytes);
  // The filter tag is the cheaper check, so a flood of forgeries never reaches the cipher.
  if (load<uint64_t>(header.filter_tag.data()) != load<uint64_t>(filter_tag(header, incoming_filter_).data()) ||
      !opener_->open(nonce_for(header.sequence), datagram.first(sizeof header), body, body.data() + body.size())) {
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
