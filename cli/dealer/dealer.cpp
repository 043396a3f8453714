#include "cli/dealer/dealer.hpp"

#include <sys/epoll.h>
#include <sys/resource.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/dealer/access.hpp"
#include "cli/dealer/server.hpp"
#include "cli/outcome.hpp"
#include "client/dealer/crdt/worker_thread.hpp"
#include "link/tls/tcp.hpp"
#include "node/config/quantities.hpp"
#include "node/process.hpp"

namespace sherd::cli {
namespace {

/// Tells the operator when the nodes are first reached, and of an outage that outlasts an election.
class Lookout final : public Stage {
 public:
  Lookout(const dealer::Dealer& dealer, const DealerOptions& options, std::string greeting, Instant now)
      : dealer_(dealer), options_(options), greeting_(std::move(greeting)), started_(now), served_at_(now) {}

  bool poll(Instant now) override {
    if (now < look_at_) return false;
    look_at_ = now + (greeting_.empty() ? 500ms : 10ms);
    const std::string obstacle = printable(dealer_.obstacle(), 1000);
    if (obstacle.empty()) {
      served_at_ = now;
      if (std::exchange(complained_, false) && greeting_.empty()) complain("the nodes are serving again");
      if (greeting_.empty()) return false;
      say(std::exchange(greeting_, {}));
      notify_supervisor("READY=1");
    } else if (!greeting_.empty() && !dealer_.misnaming().empty()) {
      throw Error("{}", printable(dealer_.misnaming(), 1000));
    } else if (!greeting_.empty() && options_.timeout && now >= started_ + *options_.timeout) {
      throw TimedOut("not ready within {}: {}", format_duration(*options_.timeout), obstacle);
    } else if (now >= served_at_ + 3s && !std::exchange(complained_, true)) {
      complain("waiting for the nodes: " + obstacle);
    }
    return false;
  }
  Instant deadline() const override { return look_at_; }

 private:
  const dealer::Dealer& dealer_;
  const DealerOptions& options_;
  /// Empty once it is said.
  std::string greeting_;
  Instant started_;
  Instant served_at_;
  Instant look_at_{};
  bool complained_ = false;
};

/// Clients must leave enough descriptors for the lines to the nodes.
size_t make_room_for_connections() {
  constexpr rlim_t reserved = 2 * limits::members + 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<size_t>(limits::connections, std::max(limit.rlim_cur, reserved + 1) - reserved);
}

std::string greeting_for(const Address& address, const dealer::Settings& settings, bool json) {
  if (json) {
    Facts facts{{"address", address.text()}, {"tenant", settings.tenant}, {"veil", settings.veil}};
    if (!settings.replica.empty()) facts.push_back({"replica", settings.replica});
    return format_json(facts);
  }
  return fmt::format("Dealing for tenant {} on {}, {}{}{}. Ctrl-C stops it.", settings.tenant, address.text(),
                     settings.password ? "with a password" : "with no password", settings.veil ? ", veiled" : "",
                     settings.replica.empty() ? "" : ", and with CRDTs at " + settings.replica);
}

}  // namespace

void run_dealer(const DealerOptions& options, dealer::MakeCiphers (*ciphers)(dealer::Worker&)) {
  forbid_core_dumps();
  keep_batch_memory();
  const Descriptor signals = catch_stop_signals();
  const DealerAccess access = find_dealer_access(options.folder, options.tenant);
  dealer::Settings settings = access.bundle.settings;
  settings.veil = options.veil;
  settings.deadline = options.deadline.value_or(settings.deadline);
  if (!options.replica.empty()) dealer::choose_replica(settings, options.replica, options.paillier_bits);

  const SystemClock clock;
  SystemRandomness randomness;
  EventLoop loop(clock);
  const Watch stop(loop, signals.get(), EPOLLIN, [&loop](uint32_t) { loop.stop(); });
  const std::unique_ptr<TlsNetwork> network = access.open_network(loop);
  const Address address = *Address::parse(fmt::format("127.0.0.1:{}", *options.port));
  dealer::WorkerThread worker(loop.doorbell());
  dealer::Dealer dealer(*network, randomness, settings, ciphers(worker));
  DealerServer server(dealer, listen_tcp(address, loop), make_room_for_connections());
  Lookout lookout(dealer, options, greeting_for(address, settings, options.json), clock.now());
  loop.add(server);
  loop.add(dealer);
  loop.add(lookout);
  loop.run();
}

}  // namespace sherd::cli
