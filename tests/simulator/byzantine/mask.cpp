#include "tests/simulator/byzantine/mask.hpp"

#include "tests/simulator/dealt/unframer.hpp"

namespace sherd::byzantine::simulated {

class Mask::Masked final : public ControlStream {
 public:
  Masked(Mask& mask, std::unique_ptr<ControlStream> stream) : mask_(mask), stream_(std::move(stream)) {}
  ~Masked() override {
    std::erase_if(mask_.streams_, [this](const auto& each) { return each.second == this; });
  }

  size_t read(MutableBytes into) override {
    flush();
    return stream_->read(into);
  }
  size_t write(ByteView bytes) override {
    if (peer() == nullptr) return 0;
    unframer_.feed(bytes, [this](ByteView frame) {
      const std::optional<ByteView> message = sim::dealt::partitioned_in(frame);
      // A dealer is not greeted back.
      const bool greeting = peer()->is_node() && !std::exchange(greeted_, true);
      if (greeting || !message) return Writer{waiting_}(frame);
      mask_.streams_[peer_address().port] = this;
      mask_.intercept_(peer_address().port, Bytes::copy_of(*message));
    });
    flush();
    return bytes.size();
  }
  void send(const Bytes& message) {
    Writer{waiting_}(sim::dealt::frame_around(message.view()).view());
    flush();
  }

  bool ended() const override { return stream_->ended(); }
  const std::string& failure() const override { return stream_->failure(); }
  Address peer_address() const override { return stream_->peer_address(); }
  void on_ready(std::function<void()> notify) override { stream_->on_ready(std::move(notify)); }
  const Identity* peer() const override { return stream_->peer(); }
  void export_keys(std::string_view label, ByteView context, MutableBytes out) override {
    stream_->export_keys(label, context, out);
  }

 private:
  void flush() {
    if (!waiting_.empty()) waiting_.erase_front(stream_->write(waiting_.view()));
  }

  Mask& mask_;
  std::unique_ptr<ControlStream> stream_;
  sim::dealt::Unframer unframer_;
  Buffer waiting_;
  bool greeted_ = false;
};

std::unique_ptr<ControlStream> Mask::connect(const Endpoint& to) {
  return std::make_unique<Masked>(*this, network_->connect(to));
}

std::unique_ptr<ControlStream> Mask::accept() {
  std::unique_ptr<ControlStream> stream = network_->accept();
  return stream ? std::make_unique<Masked>(*this, std::move(stream)) : nullptr;
}

void Mask::send(sim::HostId to, const Bytes& message) {
  if (const auto found = streams_.find(to); found != streams_.end()) found->second->send(message);
}

}  // namespace sherd::byzantine::simulated
