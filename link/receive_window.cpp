#include "link/receive_window.hpp"

#include <algorithm>

namespace sherd {

bool ReplayWindow::admit(uint64_t sequence) {
  if (sequence >= next_) {
    const uint64_t shift = sequence - next_ + 1;
    seen_ = (shift < 64 ? seen_ << shift : 0) | 1;
    next_ = sequence + 1;
    return true;
  }
  const uint64_t age = next_ - 1 - sequence;
  if (age >= 64 || (seen_ >> age & 1) != 0) return false;
  seen_ |= uint64_t{1} << age;
  return true;
}

ReceiveWindow::Outcome ReceiveWindow::add(uint64_t sequence, ByteView body, Bytes& message) {
  if (sequence >= next_ + window_fragments) return Outcome::malformed;
  if (sequence < next_ || arrived_[sequence % window_fragments]) return Outcome::replayed;
  const Outcome outcome = reassemble(sequence, body, message);
  if (outcome == Outcome::malformed) return outcome;
  arrived_.set(sequence % window_fragments);
  end_ = std::max(end_, sequence + 1);
  for (; arrived_[next_ % window_fragments]; ++next_) arrived_.reset(next_ % window_fragments);
  return outcome;
}

ReceiveWindow::Outcome ReceiveWindow::reassemble(uint64_t sequence, ByteView body, Bytes& message) {
  FragmentHeader header{};
  if (body.size() <= sizeof header) return Outcome::malformed;
  std::memcpy(&header, body.data(), sizeof header);
  const ByteView data = body.subspan(sizeof header);
  const size_t total = header.message_bytes;
  const size_t offset = size_t{header.index} * header.stride;
  if (total > limits::datagram_message_bytes || offset >= total || header.index > sequence ||
      data.size() != std::min<size_t>(header.stride, total - offset)) {
    return Outcome::malformed;
  }
  if (data.size() == total) {
    message = Bytes::copy_of(data);
    return Outcome::complete;
  }

  auto found = partial_.find(sequence - header.index);
  if (found == partial_.end()) {
    // Honest messages under way fill at most the window, and overhang it at each end.
    const size_t most_bytes = window_fragments * limits::greatest_mtu + 2 * limits::datagram_message_bytes;
    if (partial_bytes_ + total > most_bytes || partial_.size() > window_fragments) return Outcome::malformed;
    partial_bytes_ += total;
    found = partial_.emplace(sequence - header.index, Partial{Buffer(total), header.stride, total}).first;
  }
  Partial& partial = found->second;
  if (partial.bytes.size() != total || partial.stride != header.stride) return Outcome::malformed;
  std::memcpy(partial.bytes.data() + offset, data.data(), data.size());
  partial.missing -= data.size();
  if (partial.missing != 0) return Outcome::partial;
  message = Bytes(std::move(partial.bytes));
  partial_bytes_ -= total;
  partial_.erase(found);
  return Outcome::complete;
}

Receipt ReceiveWindow::receipt() {
  const size_t span = end_ - next_;
  const size_t bytes = (span + 7) / 8;
  std::fill_n(bitmap_.begin(), bytes, 0);
  for (size_t bit = 0; bit < span; ++bit) {
    if (arrived_[(next_ + bit) % window_fragments]) bitmap_[bit / 8] |= static_cast<uint8_t>(1U << (bit % 8));
  }
  return {next_, {bitmap_.data(), bytes}};
}

}  // namespace sherd
