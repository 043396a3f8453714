#include "link/control_channel.hpp"

#include <fmt/core.h>

#include "base/codec.hpp"

namespace sherd {
namespace {

constexpr size_t length_bytes = sizeof(uint32_t);
constexpr size_t chunk_bytes = 64 * KiB;
/// One call moves no more than this, so that a long frame does not hold up the other stages of its thread.
constexpr size_t bytes_per_call = 1 * MiB;

}  // namespace

void ControlChannel::send(const ControlMessage& message) {
  if (!closed_.empty()) return;
  if (output_.empty() || output_.back().size() >= chunk_bytes) output_.emplace_back();
  Buffer& out = output_.back();
  const size_t start = out.size();
  Writer{out}(uint32_t{0}, message);
  store(out.data() + start, static_cast<uint32_t>(out.size() - start - length_bytes));
  backlog_ += out.size() - start;
}

bool ControlChannel::flush() {
  size_t moved = 0;
  while (!output_.empty() && closed_.empty() && moved < bytes_per_call) {
    const ByteView rest = output_.front().view().subspan(written_);
    const size_t count = stream_->write(rest.first(std::min(rest.size(), bytes_per_call)));
    if (count == 0) break;
    moved += count;
    backlog_ -= count;
    written_ += count;
    if (written_ == output_.front().size()) {
      output_.pop_front();
      written_ = 0;
    }
  }
  return moved != 0;
}

std::optional<ControlMessage> ControlChannel::receive() {
  const uint64_t stop = bytes_received_ + bytes_per_call;
  while (closed_.empty()) {
    if (std::optional<ControlMessage> message = take_frame()) return message;
    if (!closed_.empty() || bytes_received_ >= stop || !read_more()) break;
  }
  return std::nullopt;
}

void ControlChannel::close(std::string reason) {
  if (closed_.empty()) closed_ = std::move(reason);
}

bool ControlChannel::read_more() {
  input_.erase_front(std::exchange(consumed_, 0));
  const size_t held = input_.size();
  const size_t count = stream_->read({input_.extend(chunk_bytes), chunk_bytes});
  input_.resize(held + count);
  bytes_received_ += count;
  if (count == 0) notice_failure();
  return count != 0;
}

std::optional<ControlMessage> ControlChannel::take_frame() {
  const ByteView rest = input_.view().subspan(consumed_);
  if (rest.size() < length_bytes) return std::nullopt;
  const size_t length = load<uint32_t>(rest.data());
  if (length > frame_limit_) {
    close(fmt::format("it sent a frame of {} bytes, and the limit is {}", length, frame_limit_));
    return std::nullopt;
  }
  if (rest.size() - length_bytes < length) return std::nullopt;

  Bytes frame;
  if (length <= chunk_bytes) {
    frame = Bytes::copy_of(rest.subspan(length_bytes, length));
    consumed_ += length_bytes + length;
  } else {
    // A long frame takes the buffer with it, which saves a copy and gives the memory back afterwards.
    Buffer next;
    next.append(rest.subspan(length_bytes + length));
    frame = Bytes(std::exchange(input_, std::move(next))).slice(std::exchange(consumed_, 0) + length_bytes, length);
  }
  std::optional<ControlMessage> message = decode<ControlMessage>(frame, limits::list_bytes);
  if (!message) close("it sent a malformed control message");
  return message;
}

void ControlChannel::notice_failure() {
  if (!stream_->failure().empty()) close(stream_->failure());
  if (stream_->ended()) close("it closed the connection");
}

}  // namespace sherd
