// A pair of streams joined in memory, with the bounded buffers and half-closes of TCP.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <optional>

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "link/stream.hpp"

namespace sherd::sim {

/// What the two ends share. A test keeps a pointer to stall or cut the connection.
struct Wire {
  struct End {
    Buffer inbox;
    size_t consumed = 0;
    bool stopped_sending = false;
    bool gone = false;
    std::function<void()> notify;
    /// For the simulation: `wake` runs whenever `notify` would, and `tap` sees all that this end writes.
    std::function<void()> wake;
    std::function<void(ByteView)> tap;
    /// If set, it says when the bytes now written to this end arrive, and sees to waking it then.
    std::function<Instant()> arrival;
    /// The last of the inbox, in runs.
    std::deque<std::pair<Instant, size_t>> on_the_way;
    size_t unarrived = 0;
    std::optional<Identity> identity;
    Address address;
  };
  std::array<End, 2> ends;
  /// Only for ends that have an `arrival`.
  const Clock* clock = nullptr;
  size_t capacity = 256 * KiB;
  /// Bytes stay on the wire, and a close goes unnoticed.
  bool stalled = false;
  std::string failure;
  /// Stands for the TLS session's secret.
  uint64_t secret = 0;

  void notify(size_t end) {
    if (ends[end].notify) ends[end].notify();
    if (ends[end].wake) ends[end].wake();
  }
  void stall(bool on) {
    stalled = on;
    notify(0);
    notify(1);
  }
  void cut(std::string reason) {
    failure = std::move(reason);
    stall(false);
  }
};

class MemoryStream final : public ControlStream {
 public:
  MemoryStream(std::shared_ptr<Wire> wire, size_t end) : wire_(std::move(wire)), end_(end) {}
  ~MemoryStream() override {
    own().gone = true;
    own().notify = nullptr;
    stop_sending();
  }

  size_t read(MutableBytes into) override {
    if (wire_->stalled || !failure().empty()) return 0;
    for (auto& runs = own().on_the_way; !runs.empty() && runs.front().first <= wire_->clock->now(); runs.pop_front())
      own().unarrived -= runs.front().second;
    const size_t count = std::min(into.size(), waiting(own()) - own().unarrived);
    if (count == 0) {
      ended_ = ended_ || (other().stopped_sending && own().unarrived == 0);
      return 0;
    }
    const bool was_full = waiting(own()) == wire_->capacity;
    std::memcpy(into.data(), own().inbox.data() + own().consumed, count);
    own().consumed += count;
    if (own().consumed >= waiting(own())) own().inbox.erase_front(std::exchange(own().consumed, 0));
    if (was_full || !own().arrival) wire_->notify(1 - end_);
    return count;
  }

  size_t write(ByteView bytes) override {
    if (other().gone && !wire_->stalled && waiting(own()) == 0) wire_->failure = "connection reset";
    if (!failure().empty()) return 0;
    const size_t count = std::min(bytes.size(), wire_->capacity - waiting(other()));
    other().inbox.append(bytes.first(count));
    if (count == 0) return 0;
    if (own().tap) own().tap(bytes.first(count));
    if (other().arrival) {
      other().on_the_way.emplace_back(other().arrival(), count);
      other().unarrived += count;
    } else {
      wire_->notify(1 - end_);
    }
    return count;
  }

  void stop_sending() {
    own().stopped_sending = true;
    wire_->notify(1 - end_);
  }

  bool ended() const override { return ended_ || !failure().empty(); }
  const std::string& failure() const override { return wire_->failure; }
  Address peer_address() const override { return other().address; }
  void on_ready(std::function<void()> notify) override { own().notify = std::move(notify); }
  const Identity* peer() const override { return other().identity ? &*other().identity : nullptr; }

  void export_keys(std::string_view label, ByteView context, MutableBytes out) override {
    const std::string input = std::to_string(wire_->secret).append(label).append(text_of(context));
    for (size_t index = 0; index < out.size(); ++index) {
      out[index] = static_cast<uint8_t>(std::hash<std::string>{}(input + std::to_string(index)));
    }
  }

 private:
  static size_t waiting(const Wire::End& end) { return end.inbox.size() - end.consumed; }
  Wire::End& own() const { return wire_->ends[end_]; }
  Wire::End& other() const { return wire_->ends[1 - end_]; }

  std::shared_ptr<Wire> wire_;
  size_t end_;
  bool ended_ = false;
};

class MemoryListener final : public Listener {
 public:
  /// Returns the client's end.
  std::unique_ptr<MemoryStream> connect(const std::shared_ptr<Wire>& wire = std::make_shared<Wire>()) {
    waiting_.push_back(std::make_unique<MemoryStream>(wire, 1));
    return std::make_unique<MemoryStream>(wire, 0);
  }

  std::unique_ptr<Stream> accept() override {
    if (waiting_.empty()) return nullptr;
    std::unique_ptr<Stream> stream = std::move(waiting_.front());
    waiting_.pop_front();
    return stream;
  }

 private:
  std::deque<std::unique_ptr<Stream>> waiting_;
};

}  // namespace sherd::sim
