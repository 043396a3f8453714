#include "cli/line_rate/run.hpp"

#include <sys/epoll.h>

#include <filesystem>
#include <thread>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/line_rate/leader_end.hpp"
#include "cli/line_rate/report.hpp"
#include "cli/line_rate/voters_end.hpp"
#include "dataplane/dpdk/dpdk_port.hpp"
#include "link/aead/gcm.hpp"
#include "node/process.hpp"
#include "node/threads.hpp"

namespace sherd::line_rate {
namespace {

/// The last answer has to leave a NIC's ring, and memif can crash a leader that is still polling when its peer closes.
constexpr Duration linger = 300ms;

EventLoop& loop_on(Threads& threads, std::optional<unsigned> core, std::string_view flag) {
  try {
    return threads.on(core);
  } catch (const Error&) {
    throw Error("this process cannot run on core {}; choose another for {}", core.value_or(0), flag);
  }
}

/// For the socket at which two memif ports of this process meet. Once they have, it is not needed.
class MeetingPlace {
 public:
  MeetingPlace() : folder_(std::filesystem::temp_directory_path() / "sherd-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
      throw Error("cannot make {} for the memif socket: {}; name a path with --device", folder_, describe_errno(errno));
    }
  }
  MeetingPlace(const MeetingPlace&) = delete;
  MeetingPlace& operator=(const MeetingPlace&) = delete;
  ~MeetingPlace() {
    unlink(socket().c_str());
    rmdir(folder_.c_str());
  }

  std::string socket() const { return folder_ + "/memif"; }

 private:
  std::string folder_;
};

struct Ports {
  std::unique_ptr<DatagramPort> voters;
  std::unique_ptr<DatagramPort> leader;
};

std::unique_ptr<DatagramPort> open_port(std::string_view whose, const PortSettings& settings, size_t packets,
                                        EventLoop& loop) {
  try {
    return open_dpdk_port(settings, packets, loop);
  } catch (const Error& error) {
    // The ports speak of node.toml's keys.
    const bool client = settings.driver == PortDriver::memif && !settings.memif_server;
    throw Error("cannot open the {} port: {}{}", whose, error.what(), client ? " (here, that is --end voters)" : "");
  }
}

Ports open_ports(Options options, EventLoop& leader_loop, EventLoop& voters_loop) {
  const bool memif = options.leader_port.driver == PortDriver::memif;
  std::optional<MeetingPlace> place;
  if (memif && options.leader_port.device.empty()) {
    options.leader_port.device = options.voters_port.device = place.emplace().socket();
  }
  Ports ports;
  const auto open_for_voters = [&] {
    if (options.ends == Ends::leader) return;
    ports.voters = open_port("voters'", options.voters_port, VotersEnd::packets_needed, voters_loop);
  };
  // The voters are memif's server. Otherwise the larger port goes first, since DPDK is started to suit that one.
  if (memif) open_for_voters();
  if (options.ends != Ends::voters) {
    const size_t packets =
        Dispatcher::packets_needed(options.workload.shape.cluster(), leader_id, options.leader_port.mtu);
    ports.leader = open_port("leader's", options.leader_port, packets, leader_loop);
  }
  if (!memif) open_for_voters();
  return ports;
}

/// Ends the threads once an end has finished. It runs on that end's thread.
class Closer final : public Stage {
 public:
  Closer(const End& end, EventLoop& main) : end_(end), main_(main) {}

  bool poll(Instant /*now*/) override {
    if (end_.finished()) main_.stop();
    return false;
  }

 private:
  const End& end_;
  EventLoop& main_;
};

}  // namespace

void run(const Options& options) {
  const Descriptor stop_signals = catch_stop_signals();
  keep_batch_memory();
  const SystemClock clock;
  Threads threads(clock);
  EventLoop& leader_loop = loop_on(threads, options.leader_core, "--leader-core");
  EventLoop& voters_loop = options.folded() ? leader_loop : loop_on(threads, options.voters_core, "--voters-core");
  std::vector<EventLoop*> worker_loops;
  worker_loops.reserve(options.sharing_cores.size());
  for (const unsigned core : options.sharing_cores) worker_loops.push_back(&loop_on(threads, core, "--sharing-core"));

  const Ports ports = open_ports(options, leader_loop, voters_loop);
  const auto ciphers = make_aead_source();
  std::optional<LeaderEnd> leader;
  std::optional<VotersEnd> voters;
  if (ports.leader) {
    leader_loop.add(leader.emplace(options.workload, *ports.leader, options.voters_port.address, *ciphers,
                                   options.patience, worker_loops.size()));
    for (size_t index = 0; index < worker_loops.size(); ++index) worker_loops[index]->add(leader->workers()[index]);
  }
  if (ports.voters) {
    voters_loop.add(voters.emplace(*ports.voters, options.leader_port.address, *ciphers, options.patience));
  }
  End& deciding = leader ? static_cast<End&>(*leader) : *voters;
  Closer closer(deciding, threads.main());
  (leader ? leader_loop : voters_loop).add(closer);
  const Watch stopper(threads.main(), stop_signals.get(), EPOLLIN | EPOLLET, [&](uint32_t) { deciding.interrupt(); });

  if (!leader) {
    cli::say(fmt::format("Waiting at {} for the leader's end at {}.", options.voters_port.address.text(),
                         options.leader_port.address.text()));
  }
  threads.run();

  if (!leader) {
    std::this_thread::sleep_for(linger);
  } else if (const std::optional<Measurement>& measurement = leader->measurement()) {
    cli::say(options.json ? report_as_json(options, *measurement) : report_as_table(options, *measurement));
  }
  if (!deciding.failure().empty()) throw Error("{}", deciding.failure());
  if (!leader) cli::say("The run passed its checks. The leader's end has the figures.");
}

}  // namespace sherd::line_rate
