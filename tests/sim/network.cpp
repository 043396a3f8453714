#include "tests/sim/network.hpp"

#include <algorithm>
#include <deque>

namespace sherd::sim {

class Network::Port final : public DatagramPort {
 public:
  Port(Network& network, HostId host, size_t packets, size_t largest)
      : network_(network), host_(host), packets_(packets), largest_(largest) {
    network_.ports_.at(host) = this;
  }
  ~Port() override {
    SHERD_ASSERT(lent_ == 0);
    network_.ports_[host_] = nullptr;
  }

  std::string_view kind() const override { return "simulated"; }
  Address address() const override { return address_of(host_); }
  size_t largest_datagram() const override { return largest_; }
  bool wakes_loop() const override { return true; }

  bool allocate(size_t count, std::vector<Packet>& out) override {
    if (lent_ + count > packets_) return false;
    lent_ += count;
    for (; count != 0; --count) {
      auto* data = new uint8_t[largest_];
      out.emplace_back(*this, data, data);
    }
    return true;
  }

  void send(const Address& to, std::span<const Packet* const> packets) override {
    for (const Packet* packet : packets) network_.send(host_, to.port, {packet->data(), packet->size()});
  }

  std::span<const MutableBytes> receive() override {
    burst_.clear();
    views_.clear();
    while (burst_.size() < 32 && !inbox_.empty() && inbox_.begin()->first <= network_.clock_.now()) {
      burst_.push_back(std::move(inbox_.extract(inbox_.begin()).mapped()));
      views_.emplace_back(burst_.back());
    }
    return views_;
  }

  void deliver(Instant when, ByteView datagram) {
    if (inbox_.size() < 4096 && datagram.size() <= largest_) {
      inbox_.emplace(when, std::vector<uint8_t>(datagram.begin(), datagram.end()));
    }
  }
  Instant first_arrival() const { return inbox_.empty() ? never : inbox_.begin()->first; }
  Instant next_arrival(Instant after) const {
    const auto next = inbox_.upper_bound(after);
    return next == inbox_.end() ? never : next->first;
  }

 private:
  void release(void* handle) noexcept override {
    delete[] static_cast<uint8_t*>(handle);
    --lent_;
  }

  Network& network_;
  HostId host_;
  size_t packets_;
  size_t largest_;
  size_t lent_ = 0;
  std::multimap<Instant, std::vector<uint8_t>> inbox_;
  std::vector<std::vector<uint8_t>> burst_;
  std::vector<MutableBytes> views_;
};

class Network::Control final : public ControlNetwork {
 public:
  Control(Network& network, HostId on_host, Identity as) : host(on_host), identity(std::move(as)), network_(network) {
    network_.listeners_[host] = this;
  }
  ~Control() override { network_.listeners_.erase(host); }

  std::unique_ptr<ControlStream> connect(const Endpoint& to) override { return network_.connect(*this, to.port); }
  std::unique_ptr<ControlStream> accept() override {
    if (waiting.empty()) return nullptr;
    std::unique_ptr<ControlStream> stream = std::move(waiting.front());
    waiting.pop_front();
    return stream;
  }

  HostId host;
  Identity identity;
  std::deque<std::unique_ptr<ControlStream>> waiting;

 private:
  Network& network_;
};

std::unique_ptr<DatagramPort> Network::open_port(HostId host, size_t packets, size_t largest_datagram) {
  return std::make_unique<Port>(*this, host, packets, largest_datagram);
}

std::unique_ptr<ControlNetwork> Network::open_control(HostId host, Identity identity) {
  return std::make_unique<Control>(*this, host, std::move(identity));
}

void Network::send(HostId from, HostId to, ByteView datagram) {
  ClearHeader header{};
  SHERD_ASSERT(datagram.size() >= sizeof header);
  std::memcpy(&header, datagram.data(), sizeof header);
  if (filter && !filter(from, to, header, datagram)) return;
  Port* port = ports_.at(to);
  if (port == nullptr || blocked_.contains({from, to}) || random_.chance(weather.loss)) return;
  for (int copies = random_.chance(weather.duplication) ? 2 : 1; copies != 0; --copies) {
    const Duration jitter(random_.below(static_cast<uint64_t>(weather.jitter.count()) + 1));
    port->deliver(clock_.now() + weather.delay + jitter, datagram);
  }
}

void Network::inject(HostId to, ByteView datagram) { ports_.at(to)->deliver(clock_.now(), datagram); }

Instant Network::next_arrival() const {
  Instant earliest = never;
  for (const Port* port : ports_) {
    if (port != nullptr) earliest = std::min(earliest, port->next_arrival(clock_.now()));
  }
  return earliest;
}

Instant Network::due(HostId host) const {
  if (stirred_.at(host)) return clock_.now();
  return std::min(ports_[host] == nullptr ? never : ports_[host]->first_arrival(),
                  stream_arrivals_[host].empty() ? never : stream_arrivals_[host].top());
}

void Network::attend(HostId host) {
  stirred_.at(host) = false;
  for (auto& arrivals = stream_arrivals_[host]; !arrivals.empty() && arrivals.top() <= clock_.now();) arrivals.pop();
}

std::function<Instant()> Network::make_arrival(HostId from, HostId to) {
  return [this, from, to, last = Instant{}]() mutable {
    last = std::max(last, clock_.now() + stream_delay(from, to));
    stream_arrivals_.at(to).push(last);
    return last;
  };
}

std::unique_ptr<ControlStream> Network::connect(Control& from, HostId to) {
  if (route) to = route(from.host, to);
  const auto wire = std::make_shared<Wire>();
  const auto listener = listeners_.find(to);
  if (listener == listeners_.end() || separated(from.host, to)) {
    wire->cut("connection refused");
  } else {
    wire->secret = random_.draw<uint64_t>();
    wire->ends[0].identity = from.identity;
    wire->ends[0].address = address_of(from.host);
    wire->ends[1].identity = listener->second->identity;
    wire->ends[1].address = address_of(to);
    wire->ends[0].wake = [this, host = from.host] { stirred_[host] = true; };
    wire->ends[1].wake = [this, to] { stirred_[to] = true; };
    if (stream_delay) {
      wire->clock = &clock_;
      wire->ends[0].arrival = make_arrival(to, from.host);
      wire->ends[1].arrival = make_arrival(from.host, to);
    }
    if (make_tap) {
      wire->ends[0].tap = make_tap(from.host, to);
      wire->ends[1].tap = make_tap(to, from.host);
    }
    wire->notify(1);
    listener->second->waiting.push_back(std::make_unique<MemoryStream>(wire, 1));
    std::erase_if(connections_, [](const Connection& connection) { return connection.wire.expired(); });
    connections_.push_back({from.host, to, wire});
  }
  return std::make_unique<MemoryStream>(wire, 0);
}

bool Network::separated(HostId one, HostId other) const {
  return blocked_.contains({one, other}) || blocked_.contains({other, one});
}

void Network::block(HostId from, HostId to, bool blocked) {
  if (blocked) {
    blocked_.insert({from, to});
  } else {
    blocked_.erase({from, to});
  }
  update_streams();
}

void Network::heal() {
  blocked_.clear();
  update_streams();
}

void Network::update_streams() {
  for (const Connection& connection : connections_) {
    const auto wire = connection.wire.lock();
    if (wire && wire->stalled != separated(connection.from, connection.to)) wire->stall(!wire->stalled);
  }
}

void Network::reset_streams(HostId one, HostId other) {
  for (const Connection& connection : connections_) {
    const auto wire = connection.wire.lock();
    if (wire && std::minmax(connection.from, connection.to) == std::minmax(one, other)) wire->cut("connection reset");
  }
}

}  // namespace sherd::sim
