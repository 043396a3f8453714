// Times the leader's way from a batch to sealed packets, with no network, for perf/speed. The layout is 1 trusted
// and 4 untrusted nodes at t=2, and a batch is 64 KiB. Each line is one round: a name, and two rates in bytes a second.
//
//   sealing MTU   The dataplane's own Dispatcher and Links on one core, and that core's bare AES-256-GCM on one packet
//                 of the same size that stays in its cache. Both count UDP payload. Receipts are not timed.
//   workers       Batches dealt into packets by two SharingWorkers, and by one.
//   ciphers       Bare AES-256-GCM on two cores, and on one: as much as this machine gains from a second core.
#include <fmt/core.h>
#include <sched.h>
#include <sodium/crypto_shorthash_siphash24.h>

#include <future>

#include "base/error.hpp"
#include "dataplane/dispatcher.hpp"
#include "link/aead/gcm.hpp"
#include "link/udp/udp_port.hpp"
#include "protocol/layout/plan.hpp"

namespace sherd {
namespace {

constexpr int rounds = 21;
constexpr Duration turn = 20ms;
constexpr size_t batch_bytes = 64 * KiB;
constexpr NodeId leader{1};

double per_second(size_t bytes, Duration time) {
  return static_cast<double>(bytes) / std::chrono::duration<double>(time).count();
}

/// Lends a kernel UDP port's packets, and only counts what it is asked to send.
class CountingPort final : public DatagramPort {
 public:
  explicit CountingPort(size_t mtu)
      : port_(open_udp_port({.address = Address::parse("127.0.0.1:0").value(), .mtu = mtu}, 4096, loop_)) {}

  std::string_view kind() const override { return port_->kind(); }
  Address address() const override { return port_->address(); }
  size_t largest_datagram() const override { return port_->largest_datagram(); }
  bool allocate(size_t count, std::vector<Packet>& out) override { return port_->allocate(count, out); }
  void send(const Address&, std::span<const Packet* const> packets) override {
    for (const Packet* packet : packets) sent_bytes += packet->size();
  }
  std::span<const MutableBytes> receive() override { return {}; }
  bool wakes_loop() const override { return false; }

  size_t sent_bytes = 0;

 private:
  void release(void*) noexcept override {}

  SystemClock clock_;
  EventLoop loop_{clock_};
  std::unique_ptr<DatagramPort> port_;
};

class Bench {
 public:
  explicit Bench(size_t mtu) : port_(mtu) {
    Buffer batch(batch_bytes);
    randomness_.fill(batch.span());
    secret_ = {Bytes(std::move(batch))};
    for (const NodeId peer : followers_) {
      links_.open({peer, port_.address(), port_.largest_datagram(), {.seal = randomness_.draw<Aead::Key>()}});
    }
  }

  double deal_frame_and_seal() {
    Duration spent{};
    port_.sent_bytes = 0;
    while (spent < turn) {
      const size_t before = port_.sent_bytes;
      const Instant start = clock_.now();
      dispatcher_.deal({.entry = fresh_entry(), .recipients = cluster_.voters()});
      links_.flush(start);
      dispatcher_.own_accepts().clear();
      spent += clock_.now() - start;
      SHERD_ASSERT(port_.sent_bytes - before > followers_.size() * batch_bytes);
      acknowledge();
    }
    return per_second(port_.sent_bytes, spent);
  }

  double seal_bare() const {
    const std::unique_ptr<Aead> cipher = ciphers_->make(SystemRandomness().draw<Aead::Key>());
    const size_t body_bytes = sizeof(FragmentHeader) + stride_for(port_.largest_datagram());
    const ClearHeader header{};
    alignas(64) std::array<uint8_t, limits::greatest_mtu> body{};
    // Nothing here is secret, and counting would cost the peer a stall that the link avoids.
    const Aead::Nonce nonce{};
    const Instant start = clock_.now();
    size_t sealed = 0;
    while (clock_.now() < start + turn) {
      for (int count = 0; count < 100; ++count, ++sealed) {
        cipher->seal(nonce, {reinterpret_cast<const uint8_t*>(&header), sizeof header}, {body.data(), body_bytes},
                     body.data() + body_bytes);
      }
    }
    return per_second(sealed * (sizeof header + body_bytes + Aead::tag_bytes), clock_.now() - start);
  }

  /// This thread hands out the jobs, between those of the first worker. Any second worker is polled by another.
  double deal_on(std::span<WorkerRings> rings) {
    constexpr int jobs_each = 3;
    for (WorkerRings& worker : rings) {
      for (int count = 0; count < jobs_each; ++count) worker.jobs.push(empty_job());
    }
    SharingWorker first(rings.front());
    const Instant start = clock_.now();
    size_t dealt = 0;
    for (size_t open = rings.size() * jobs_each; open != 0;) {
      first.poll(start);
      for (WorkerRings& worker : rings) {
        while (std::optional<std::unique_ptr<DealJob>> job = worker.done.pop()) {
          dealt += batch_bytes;
          (*job)->dealing = fresh_entry().dealing;
          clock_.now() < start + turn ? worker.jobs.push(std::move(*job)) : void(--open);
        }
      }
    }
    return per_second(dealt, clock_.now() - start);
  }

 private:
  /// Stands in for the followers, whose receipts free the packets. Their keys are all zeros, and seal nothing secret.
  void acknowledge() {
    fragments_ += links_.to(*followers_.begin())->held();
    ClearHeader header{.version = wire_version, .sequence = signal_flag | receipts_++};
    const LinkKeys keys;
    crypto_shorthash_siphash24(header.filter_tag.data(), reinterpret_cast<const uint8_t*>(&header),
                               offsetof(ClearHeader, filter_tag), keys.filter.data());
    Aead::Nonce nonce{};
    store(nonce.data() + 4, header.sequence);
    for (const NodeId peer : followers_) {
      Buffer datagram;
      datagram.append({reinterpret_cast<const uint8_t*>(&header), sizeof header});
      Writer{datagram}(Receipt{fragments_});
      const size_t body_bytes = datagram.size() - sizeof header;
      uint8_t* tag = datagram.extend(Aead::tag_bytes);
      far_cipher_->seal(nonce, datagram.view().first(sizeof header), {tag - body_bytes, body_bytes}, tag);
      links_.to(peer)->receive(header, datagram.span(), clock_.now());
      SHERD_ASSERT(links_.to(peer)->held() == 0);
    }
  }

  DealtEntry fresh_entry() {
    return {{.kind = EntryKind::change, .secret_bytes = batch_bytes},
            secret_,
            Dealing::fresh(Scheme::shamir, cluster_.threshold, secret_, CoefficientSource::aes_ctr, randomness_)};
  }

  std::unique_ptr<DealJob> empty_job() {
    auto job = std::make_unique<DealJob>(DealJob{.head = encode_proposal({}),
                                                 .secret = secret_,
                                                 .dealing = fresh_entry().dealing,
                                                 .share_bytes = batch_bytes,
                                                 .own_x = cluster_.member(leader).x});
    for (const NodeId peer : followers_) {
      job->shares.push_back(
          {peer, cluster_.member(peer).x, links_.lay_out({}, job->head.size() + batch_bytes).value()});
    }
    return job;
  }

  SystemClock clock_;
  SystemRandomness randomness_;
  Cluster cluster_ = cluster_from({.trusted = 1});
  NodeSet followers_ = cluster_.voters() - NodeSet{leader};
  Plaintext secret_;
  CountingPort port_;
  std::unique_ptr<AeadSource> ciphers_ = make_aead_source();
  std::unique_ptr<Aead> far_cipher_ = ciphers_->make({});
  uint64_t fragments_ = 0;
  uint64_t receipts_ = 0;
  Links links_{port_, *ciphers_};
  Dispatcher dispatcher_{cluster_, leader, sealed_log, links_, {}};
};

std::vector<int> usable_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) throw Error("cannot list the cores");
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

void pin_to(int core) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  if (sched_setaffinity(0, sizeof only, &only) != 0) throw Error("cannot pin to a core: {}", describe_errno(errno));
}

/// Returns once `work` has begun there.
template <typename Work>
auto start_on(int core, Work work) {
  std::promise<void> pinned;
  std::future<void> begun = pinned.get_future();
  auto result = std::async(std::launch::async, [core, work, pinned = std::move(pinned)]() mutable {
    pin_to(core);
    pinned.set_value();
    return work();
  });
  begun.wait();
  return result;
}

void compare_sealing(size_t mtu) {
  Bench bench(mtu);
  for (int round = 0; round < rounds; ++round) {
    const double whole = bench.deal_frame_and_seal();
    fmt::print("sealing {} {:.0f} {:.0f}\n", mtu, whole, bench.seal_bare());
  }
}

void compare_cores(int second_core) {
  Bench bench(1500);
  std::array<WorkerRings, 2> rings;
  for (int round = 0; round < rounds; ++round) {
    const double alone = bench.deal_on(std::span(rings).first(1));
    std::atomic<bool> wanted = true;
    auto worker = start_on(second_core, [&] {
      for (SharingWorker second(rings[1]); wanted;) second.poll({});
    });
    fmt::print("workers {:.0f} {:.0f}\n", bench.deal_on(rings), alone);
    wanted = false;
    worker.get();

    const double one = bench.seal_bare();
    auto other = start_on(second_core, [&] { return bench.seal_bare(); });
    const double own = bench.seal_bare();
    fmt::print("ciphers {:.0f} {:.0f}\n", own + other.get(), one);
  }
}

}  // namespace
}  // namespace sherd

int main() try {
  using namespace sherd;
  const std::vector<int> cores = usable_cores();
  pin_to(cores.front());
  for (const size_t mtu : {1500, 9000}) compare_sealing(mtu);
  if (cores.size() > 1) compare_cores(cores.back());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "deal_bench: %s\n", error.what());
  return 1;
}
