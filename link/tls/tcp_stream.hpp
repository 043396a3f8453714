// One TCP connection on an edge-triggered watch. It remembers which directions the kernel has called ready, so that
// an idle stream costs no system call.
#pragma once

#include <optional>

#include "base/descriptor.hpp"
#include "base/event_loop.hpp"
#include "link/stream.hpp"

namespace sherd {

class TcpStream final : public Stream {
 public:
  /// Takes over a connection that was accepted.
  TcpStream(Descriptor socket, const Address& peer, EventLoop& loop);
  /// Starts to connect.
  TcpStream(const Address& peer, EventLoop& loop);

  size_t read(MutableBytes into) override;
  size_t write(ByteView bytes) override;
  bool ended() const override { return ended_; }
  const std::string& failure() const override { return failure_; }
  Address peer_address() const override { return peer_; }
  void on_ready(std::function<void()> notify) override { notify_ = std::move(notify); }

 private:
  void start_watching(EventLoop& loop);
  void note(uint32_t events);
  bool connected();
  void fail(std::string reason);

  Descriptor socket_;
  std::optional<Watch> watch_;
  Address peer_;
  std::function<void()> notify_;
  bool connecting_ = false;
  bool readable_ = false;
  bool writable_ = false;
  /// A short read usually shows that nothing is left. It does not once a close, an error or an urgent byte waits
  /// behind the data, and no further edge would tell of that.
  bool short_read_drains_ = true;
  bool ended_ = false;
  std::string failure_;
};

}  // namespace sherd
