// A row of datagrams, each with its length in front, that arrive at a link with a message of its own in flight.
// The cipher passes everything and the filter tag is made right, so this is what a peer that has the keys can do.
#include <sodium/crypto_shorthash_siphash24.h>

#include <cstddef>

#include "link/links.hpp"
#include "tests/fuzz/samples.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {
namespace {

constexpr NodeId peer{1};
constexpr LinkKeys keys{0x100 | peer.value};
/// The link's fragments are small, so that short inputs hold several. Its receipts need a port as large as a real one.
constexpr size_t datagram_bytes = 192;
constexpr size_t port_bytes = limits::least_mtu - 48;

class PassThrough final : public Aead, public AeadSource {
 public:
  void seal(const Nonce&, ByteView, MutableBytes, uint8_t* tag) override { std::memset(tag, 0, tag_bytes); }
  bool open(const Nonce&, ByteView, MutableBytes, const uint8_t*) override { return true; }
  std::unique_ptr<Aead> make(const Key&) override { return std::make_unique<PassThrough>(); }
};

/// Each packet is an allocation of its own, so that the sanitizer sees its bounds and its lifetime.
class HeapPort final : public DatagramPort {
 public:
  std::string_view kind() const override { return "heap"; }
  Address address() const override { return {}; }
  size_t largest_datagram() const override { return port_bytes; }
  bool allocate(size_t count, std::vector<Packet>& out) override {
    for (; count != 0; --count) {
      auto* data = new uint8_t[port_bytes];
      out.emplace_back(*this, data, data);
    }
    return true;
  }
  void send(const Address&, std::span<const Packet* const> packets) override {
    for (const Packet* packet : packets) Writer{sent}(ByteView(packet->data(), packet->size()));
  }
  std::span<const MutableBytes> receive() override { return {&arriving, 1}; }
  bool wakes_loop() const override { return true; }

  Buffer sent;
  MutableBytes arriving;

 private:
  void release(void* handle) noexcept override { delete[] static_cast<uint8_t*>(handle); }
};

struct End {
  End() { links.open({peer, {}, datagram_bytes, keys, keys}); }

  void send(size_t bytes) {
    std::optional<OutgoingMessage> message = links.lay_out({MessageKind::accept}, bytes);
    SHERD_ASSERT(message);
    message->write(0, bytes_of(std::string(bytes, 'm')));
    links.to(peer)->send(std::move(*message));
    links.flush(now);
  }

  void receive(ByteView row) {
    Reader reader(row);
    for (auto next = reader.read<ByteView>(); reader.ok(); next = reader.read<ByteView>()) {
      std::vector<uint8_t> datagram(next.begin(), next.end());
      constexpr size_t tag_at = offsetof(ClearHeader, filter_tag);
      if (datagram.size() >= sizeof(ClearHeader)) {
        crypto_shorthash_siphash24(&datagram[tag_at], datagram.data(), tag_at, keys.filter.data());
      }
      port.arriving = datagram;
      now += 3ms;
      links.receive(now, arrivals);
      links.flush(now);
      ++datagrams;
    }
  }

  HeapPort port;
  PassThrough ciphers;
  Links links{port, ciphers};
  Instant now;
  std::vector<Arrival> arrivals;
  uint64_t datagrams = 0;
};

constexpr size_t bytes_in_flight = 1500;

bool run(ByteView input) {
  End end;
  end.send(bytes_in_flight);
  end.receive(input);
  const LinkCounters& counted = end.links.counters();
  SHERD_ASSERT(counted.dropped_forged == 0);
  SHERD_ASSERT(end.datagrams ==
               counted.received + counted.dropped_malformed + counted.dropped_unknown_link + counted.dropped_replayed);
  size_t delivered = 0;
  for (const Arrival& arrival : end.arrivals) {
    if (const auto* message = std::get_if<Bytes>(&arrival.content)) delivered += message->size();
  }
  SHERD_ASSERT(delivered <= input.size());
  return counted.received != 0 && counted.received == end.datagrams;
}

std::vector<Bytes> seeds() {
  End fragments;
  fragments.send(10);
  fragments.send(300);

  End signals;
  for (const Signal& signal : sample_signals()) signals.links.to(peer)->send(label_of(signal, {}, {}), signal);
  signals.links.flush(signals.now);

  // Receipts for the message in flight, whose first fragment was lost.
  End sender;
  sender.send(bytes_in_flight);
  End receipts;
  receipts.receive(sender.port.sent.view().subspan(sizeof(uint32_t) + datagram_bytes));

  return {Bytes(std::move(fragments.port.sent)), Bytes(std::move(signals.port.sent)),
          Bytes(std::move(receipts.port.sent))};
}

}  // namespace

Target datagram_target() { return {"datagram", run, seeds}; }

}  // namespace sherd::fuzz
