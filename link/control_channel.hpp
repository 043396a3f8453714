// Whole control messages over a control stream: each frame is a 32-bit length and an encoded ControlMessage.
// Memory follows the bytes that have arrived, never the length that a peer claims.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "link/stream.hpp"
#include "protocol/control_messages.hpp"

namespace sherd {

class ControlChannel {
 public:
  explicit ControlChannel(std::unique_ptr<ControlStream> stream) : stream_(std::move(stream)) {}

  /// Queues a message. The caller bounds the queue by looking at backlog().
  void send(const ControlMessage& message);
  /// Writes what the stream will take. True if it took any.
  bool flush();
  /// The next message, if it has all arrived. A malformed one, or one past the limit, closes the channel.
  std::optional<ControlMessage> receive();

  void set_frame_limit(size_t bytes) { frame_limit_ = bytes; }
  void close(std::string reason);
  /// Why the channel is of no more use; empty while it is open.
  const std::string& closed() const { return closed_; }
  size_t backlog() const { return backlog_; }
  /// Rises whenever bytes arrive, so that a long frame counts as a sign of life.
  uint64_t bytes_received() const { return bytes_received_; }
  ControlStream& stream() { return *stream_; }

 private:
  bool read_more();
  std::optional<ControlMessage> take_frame();
  void notice_failure();

  std::unique_ptr<ControlStream> stream_;
  size_t frame_limit_ = 16 * KiB;
  Buffer input_;
  size_t consumed_ = 0;
  uint64_t bytes_received_ = 0;
  /// Small frames are gathered, so that a burst of them costs one write.
  std::deque<Buffer> output_;
  size_t written_ = 0;
  size_t backlog_ = 0;
  std::string closed_;
};

}  // namespace sherd
