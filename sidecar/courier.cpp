#include "sidecar/courier.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t most_backlog_bytes = 256 * MiB;
constexpr size_t turn_bytes = 4 * MiB;

}  // namespace

void Courier::forget_peers() {
  backlog_.clear();
  backlog_bytes_ = 0;
  while (rings_.relay_out.pop() || rings_.relay_in.pop()) continue;
}

void Courier::send(NodeId to, Message message) {
  SHERD_ASSERT(trusted_.contains(to));
  if (to == self_) {
    inbox_.push_back({to, std::move(message)});
  } else if (backlog_bytes_ >= most_backlog_bytes) {
    inbox_.emplace_back().peer = to;
  } else {
    backlog_bytes_ += size_of(message);
    backlog_.push_back({to, std::move(message)});
  }
}

bool Courier::flush() {
  size_t moved_bytes = 0;
  for (; !backlog_.empty() && moved_bytes < turn_bytes && !rings_.relay_out.full(); backlog_.pop_front()) {
    const Outgoing& next = backlog_.front();
    moved_bytes += size_of(next.message);
    rings_.relay_out.push(Relayed{next.to, encode_message(next.message)});
  }
  backlog_bytes_ -= moved_bytes;
  return moved_bytes != 0;
}

bool Courier::collect() {
  size_t count = 0;
  for (size_t bytes = 0; count < rings_.relay_in.capacity() && bytes < turn_bytes; ++count) {
    const std::optional<RelayEvent> event = rings_.relay_in.pop();
    if (!event) break;
    if (const auto* reset = std::get_if<RelayReset>(&*event)) {
      inbox_.emplace_back().peer = reset->peer;
      continue;
    }
    const auto& [peer, relayed] = std::get<Relayed>(*event);
    bytes += relayed.bytes.size();
    std::optional<Message> message = decode_message(relayed);
    if (message && trusted_.contains(peer)) {
      inbox_.push_back({peer, std::move(message)});
    } else {
      ++dropped_;
    }
  }
  return count != 0;
}

}  // namespace sherd::sidecar
