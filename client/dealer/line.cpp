#include "client/dealer/line.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace sherd::dealer {
namespace {

constexpr Duration ping_interval = 250ms;
constexpr Duration longest_silence = 5s;
constexpr Duration least_pause = 20ms;
constexpr Duration longest_pause = 500ms;
/// More than all the dealings that can be open.
constexpr size_t most_backlog_bytes = 48 * MiB;
constexpr size_t longest_reason = 500;

}  // namespace

bool Line::dial_if_due(ControlNetwork& network, Instant now) {
  if (channel_ || now < dial_at_) return false;
  channel_.emplace(network.connect(endpoint_));
  channel_->set_frame_limit(frame_bytes_);
  heard_at_ = now;
  return true;
}

void Line::greet(const partition::Greeting& greeting, Instant now) {
  channel_->send(Partitioned{encode(greeting)});
  greeted_ = true;
  ping_at_ = now + ping_interval;
}

void Line::send(Bytes message) {
  if (backlog() > most_backlog_bytes) return close("it does not keep up");
  channel_->send(Partitioned{std::move(message)});
}

std::optional<Bytes> Line::receive(Instant now) {
  if (!channel_) return std::nullopt;
  const std::optional<ControlMessage> frame = channel_->receive();
  peer_ = channel_->stream().peer();
  if (std::exchange(received_, channel_->bytes_received()) != channel_->bytes_received()) heard_at_ = now;
  if (!frame) return std::nullopt;
  if (const auto* refusal = std::get_if<Refusal>(&*frame)) {
    failure_ = refusal->reason.substr(0, longest_reason);
    refused_ = true;
    close(failure_);
    return std::nullopt;
  }
  const auto* wrapped = std::get_if<Partitioned>(&*frame);
  if (wrapped != nullptr && greeted_) return wrapped->message;
  note_nonsense();
  return std::nullopt;
}

void Line::note_bulletin() {
  pause_ = {};
  failure_.clear();
  refused_ = false;
}

void Line::note_nonsense() { close("it sent what a dealer does not understand. Does it run an older Sherd?"); }

bool Line::take_ping(Instant now) {
  if (now < ping_at_) return false;
  ping_at_ = now + ping_interval;
  return true;
}

bool Line::flush(Instant now) {
  if (!channel_) return false;
  const bool moved = channel_->flush();
  // Pings wait behind a long dealing, so a peer that makes room for more of it counts as heard.
  if (moved && congested_) heard_at_ = now;
  congested_ = channel_->backlog() != 0;
  return moved;
}

void Line::close(std::string reason) {
  if (channel_) channel_->close(std::move(reason));
}

bool Line::reap(Instant now) {
  if (!channel_) return false;
  if (now >= heard_at_ + longest_silence) close("it does not answer");
  if (channel_->closed().empty()) return false;
  refused_ = refused_ && failure_ == channel_->closed();
  failure_ = channel_->closed();
  channel_.reset();
  peer_ = nullptr;
  greeted_ = congested_ = false;
  received_ = 0;
  ping_at_ = never;
  pause_ = std::clamp(2 * pause_, least_pause, longest_pause);
  dial_at_ = now + pause_;
  return true;
}

Instant Line::deadline() const { return channel_ ? std::min(ping_at_, heard_at_ + longest_silence) : dial_at_; }

}  // namespace sherd::dealer
