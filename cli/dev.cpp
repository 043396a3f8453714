#include "cli/dev.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/dev_network.hpp"
#include "cli/init.hpp"
#include "cli/node_process.hpp"
#include "cli/staged_folder.hpp"
#include "cli/status.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr Duration status_timeout = 1s;
constexpr Duration pause_between_questions = 50ms;
constexpr Duration slow_start = 10s;
constexpr Duration time_to_stop = 10s;

/// Holds the signals back for the rest of the process, so that they arrive only where they are waited for.
class Signals {
 public:
  Signals() {
    // An inherited SIG_IGN would have the kernel discard the children's exit statuses.
    std::signal(SIGCHLD, SIG_DFL);
    // As in `sherd dev | head`.
    std::signal(SIGPIPE, SIG_IGN);
    sigemptyset(&awaited_);
    for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) sigaddset(&awaited_, signal);
    pthread_sigmask(SIG_BLOCK, &awaited_, nullptr);
  }

  /// True if asked to stop. Returns early, and false, when a child changes state.
  bool wait(Duration longest) const {
    const timespec limit{.tv_sec = longest / 1s, .tv_nsec = (longest % 1s).count()};
    const int signal = sigtimedwait(&awaited_, nullptr, &limit);
    return signal == SIGINT || signal == SIGTERM;
  }

 private:
  sigset_t awaited_{};
};

fs::path find_node_program() {
  fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("sherd-node");
  if (access(program.c_str(), X_OK) != 0) {
    const int code = errno;
    throw Error("cannot run {}: {}. It must be built or installed beside sherd", program.string(),
                describe_errno(code));
  }
  return program;
}

struct ChosenNet {
  /// Nothing for kernel UDP.
  std::optional<DevNetwork> network;
  std::string explanation;
};

ChosenNet choose_net(DevNet wanted, const Cluster& cluster) {
  if (wanted == DevNet::udp) return {std::nullopt, "udp, the kernel's sockets on loopback, as asked."};
  const std::optional<std::string> obstacle = DevNetwork::unavailable();
  if (!obstacle) {
    return {DevNetwork(cluster.members.size()),
            fmt::format("af_xdp, DPDK over veth in private namespaces, {}.",
                        wanted == DevNet::af_xdp ? "as asked" : "since this machine allows it")};
  }
  if (wanted == DevNet::af_xdp)
    throw Error("--net af_xdp is not possible here: {}. --net udp works anywhere", *obstacle);
  return {std::nullopt,
          fmt::format("udp, the kernel's sockets on loopback, since af_xdp is not possible: {}.", *obstacle)};
}

std::vector<std::string> overrides_for(const PortSettings& port) {
  return {fmt::format("data.driver={}", spell(config::drivers, port.driver)),
          fmt::format("data.address={}", port.address.text()),
          fmt::format("data.mtu={}", port.mtu),
          fmt::format("data.device={}", port.device),
          fmt::format("data.network_namespace={}", port.network_namespace),
          fmt::format("data.prefix_length={}", port.prefix_length),
          fmt::format("data.gateway={}", port.gateway ? port.gateway->host_text() : "")};
}

/// With --json, stdout has only the line that says the cluster is ready.
void tell(const DevOptions& options, std::string_view line) { options.json ? show_progress(line) : say(line); }

struct DevNode {
  std::string name;
  NodeConfig config;
  std::vector<std::string> command;
  std::optional<NodeProcess> process;
  bool seen_up = false;

  bool running() const { return process && process->running(); }
};

/// Byzantine nodes serve no Redis clients, so this gives the user something to connect to.
class DevDealer {
 public:
  DevDealer(const fs::path& folder, uint16_t port)
      : command_{fs::read_symlink("/proc/self/exe"), "dealer", "--cluster", folder, "--port", std::to_string(port)} {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) throw Error("cannot make a pipe: {}", describe_errno(errno));
    output_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    process_.emplace(command_, theirs.get());
  }

  /// It prints its one line once it has reached the nodes. Throws an Error if it has ended instead.
  bool serves() {
    if (const std::optional<int> end = process_->notice_end())
      throw Error("the cluster did not start: its dealer {}", describe_end(*end));
    char letter = 0;
    return read(output_.get(), &letter, 1) == 1;
  }
  NodeProcess& process() { return *process_; }
  const std::vector<std::string>& command() const { return command_; }

 private:
  std::vector<std::string> command_;
  Descriptor output_;
  std::optional<NodeProcess> process_;
};

std::string as_typed(const std::vector<std::string>& command) {
  std::vector<std::string> words(command.size());
  std::ranges::transform(command, words.begin(), shell_word);
  return fmt::to_string(fmt::join(words, " "));
}

class DevCluster {
 public:
  /// Checks all that can be checked before a process starts, so that a mistake is reported once.
  DevCluster(const DevOptions& options, const fs::path& program, const std::optional<DevNetwork>& network,
             const Signals& signals)
      : options_(options), folder_(options.folder), admin_(open_cluster(folder_)), signals_(signals) {
    if (admin_.recovered) {
      throw Error("{} holds one recovered node, not a cluster. Start it with sherd-node --config", folder_.string());
    }
    for (const Member& member : admin_.description.cluster.members) {
      std::vector<std::string> overrides =
          network ? overrides_for(network->port(nodes_.size())) : std::vector<std::string>{"data.driver=udp"};
      const fs::path file = node_config_file(folder_, member);
      if (!network && is_byzantine() && !load_node_config(file, {}).has_port) overrides.clear();
      if (!options.verbose) overrides.emplace_back("log.level=warning");
      DevNode& node = nodes_.emplace_back();
      node.name = member.name;
      node.config = load_node_config(file, overrides);
      node.command = {program, "--config", file};
      for (const std::string& assignment : overrides) node.command.insert(node.command.end(), {"--set", assignment});
    }
    require_agreement(options.layout, folder_, admin_.description.cluster, entry().config);
    // Their answers would be taken for those of our own nodes.
    for (const NodeReport& node : ask_cluster(admin_, status_timeout).nodes) {
      if (!node.status) continue;
      throw Error("{} of {} is already running. Stop it first, or choose another --dir and --base-port",
                  node.member.name, folder_.string());
    }
  }

  void run() {
    try {
      for (DevNode& node : nodes_) node.process.emplace(node.command);
      if (wait_until_ready()) supervise();
    } catch (...) {
      stop_all();
      throw;
    }
    stop_all();
    tell(options_, fmt::format("Stopped. The data stays in {}.", folder_.string()));
  }

 private:
  bool is_byzantine() const { return admin_.description.cluster.is_byzantine(); }

  /// The first trusted node, or the first of a Byzantine cluster.
  const DevNode& entry() const {
    if (is_byzantine()) return nodes_.front();
    const auto found =
        std::ranges::find_if(nodes_, [](const DevNode& node) { return node.config.resp_address.has_value(); });
    if (found == nodes_.end()) throw Error("no node in {} is trusted. Were its folders swapped?", folder_.string());
    return *found;
  }

  /// False if asked to stop first.
  bool wait_until_ready() {
    Instant next_excuse = clock_.now() + slow_start;
    const Instant deadline = options_.timeout ? clock_.now() + *options_.timeout : never;
    while (!signals_.wait(pause_between_questions)) {
      const ClusterReport report = ask_cluster(admin_, status_timeout);
      for (DevNode& node : nodes_) follow_start(node, report.find(node.name));
      if (report.leader() != nullptr && std::ranges::all_of(nodes_, &DevNode::seen_up) && has_redis_port()) {
        announce_ready(report.leader()->member);
        return true;
      }
      if (clock_.now() >= deadline) throw TimedOut("the cluster was not ready within --timeout");
      if (clock_.now() < next_excuse) continue;
      next_excuse = never;
      tell(options_, fmt::format("\nNot ready yet. --verbose shows the nodes' logs.\n{}", format_table(report)));
    }
    return false;
  }

  /// For once the nodes serve.
  bool has_redis_port() {
    if (!is_byzantine()) return true;
    if (!dealer_) dealer_.emplace(folder_, base_port_of(entry().config));
    return dealer_->serves();
  }

  void follow_start(DevNode& node, const NodeReport* report) const {
    if (const std::optional<int> end = node.process->notice_end()) {
      throw Error("the cluster did not start: {} {}{}", node.name, describe_end(*end),
                  WIFEXITED(*end) && *end != 0 ? ", for the reason that it gave above" : "");
    }
    if (report == nullptr || !report->status || std::exchange(node.seen_up, true)) return;
    const std::optional<Address>& resp = node.config.resp_address;
    tell(options_, fmt::format("  {:<3} is up  {:<9}  pid {}{}", node.name, resp ? "trusted" : "untrusted",
                               node.process->id(), resp ? "  Redis on " + resp->text() : ""));
  }

  void announce_ready(const Member& leader) {
    const NodeConfig& first = entry().config;
    const Address resp =
        first.resp_address ? *first.resp_address : Address{.host = {127, 0, 0, 1}, .port = base_port_of(first)};
    if (dealer_)
      tell(options_, fmt::format("  A dealer is up     pid {}  Redis on {}", dealer_->process().id(), resp.text()));
    std::string client = fmt::format("redis-cli -p {}", resp.port);
    if (resp.host_text() != "127.0.0.1" && resp.host_text() != "0.0.0.0") client += " -h " + resp.host_text();
    if (dealer_ ? may_exist(folder_ / cluster_files::password) : first.sidecar.password.has_value()) {
      client =
          fmt::format("REDISCLI_AUTH=$(cat {}) {}", shell_word((folder_ / cluster_files::password).string()), client);
    }
    tell(options_,
         fmt::format("Ready: {} leads. Try `{} set greeting hello`. Ctrl-C stops the cluster.", leader.name, client));
    if (options_.json) say(format_json({{"leader", leader.name}, {"folder", folder_.string()}, {"resp", resp.text()}}));
  }

  void supervise() {
    do {
      for (DevNode& node : nodes_) {
        const std::optional<int> end = node.process->notice_end();
        if (!end) continue;
        complain(fmt::format("{} {}. {} still running. To bring it back: {}", node.name, describe_end(*end),
                             count_of(running_nodes(), "node"), as_typed(node.command)));
      }
      if (const std::optional<int> end = dealer_ ? dealer_->process().notice_end() : std::nullopt)
        complain(fmt::format("the dealer {}. To bring it back: {}", describe_end(*end), as_typed(dealer_->command())));
      if (running_nodes() == 0) throw Error("every node has ended");
    } while (!signals_.wait(1h));
  }

  void stop_all() {
    // It stores nothing, and would only complain of the nodes' going.
    dealer_.reset();
    for (const DevNode& node : nodes_) {
      if (node.process) node.process->ask_to_stop();
    }
    const Instant deadline = clock_.now() + time_to_stop;
    while (running_nodes() != 0 && clock_.now() < deadline) {
      signals_.wait(pause_between_questions);
      for (DevNode& node : nodes_) {
        const std::optional<int> end = node.process ? node.process->notice_end() : std::nullopt;
        if (end && *end != 0 && node.seen_up)
          complain(fmt::format("{} {} while stopping", node.name, describe_end(*end)));
      }
    }
    for (DevNode& node : nodes_) {
      if (node.running()) complain(fmt::format("{} did not stop when asked, so it is killed", node.name));
      node.process.reset();
    }
  }

  size_t running_nodes() const { return static_cast<size_t>(std::ranges::count_if(nodes_, &DevNode::running)); }

  const DevOptions& options_;
  fs::path folder_;
  AdminConfig admin_;
  const Signals& signals_;
  SystemClock clock_;
  std::deque<DevNode> nodes_;
  std::optional<DevDealer> dealer_;
};

}  // namespace

void run_dev(const DevOptions& options) {
  const Signals signals;
  const fs::path program = find_node_program();
  const bool fresh = StagedFolder::is_vacant(options.folder);
  Cluster cluster =
      fresh ? layout_from(options.layout).description.cluster : open_cluster(options.folder).description.cluster;
  // Before the layout, so that a refusal leaves no folder behind.
  const ChosenNet net = choose_net(options.net, cluster);
  if (fresh) {
    InitFlags flags = options.layout;
    flags.no_password = true;
    cluster = lay_out_cluster(options.folder, flags);
  }
  DevCluster nodes(options, program, net.network, signals);
  tell(options, fmt::format("{} {}: {}\nNetwork: {}", fresh ? "Laid out" : "Starting", options.folder.string(),
                            describe_layout(cluster), net.explanation));
  nodes.run();
}

}  // namespace sherd::cli
