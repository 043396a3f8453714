#include "dataplane/dpdk/eal.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <deque>
#include <filesystem>
#include <mutex>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/log.hpp"
#include "dataplane/dpdk/pci_checks.hpp"

namespace sherd::eal {
namespace {

/// DPDK's last few log lines. Its own thread writes here too, even during exit, so this is never destroyed.
struct RecentLines {
  static constexpr size_t most = 4;
  std::mutex mutex;
  std::deque<std::string> lines;
};

RecentLines& recent_lines() {
  static auto* const recent = new RecentLines;
  return *recent;
}

ssize_t take_log_line(void*, const char* text, size_t size) {
  std::string_view line(text, size);
  line = line.substr(0, line.find_last_not_of(".\n") + 1);
  log::debug("DPDK: {}", line);
  RecentLines& recent = recent_lines();
  const std::lock_guard lock(recent.mutex);
  if (recent.lines.size() == RecentLines::most) recent.lines.pop_front();
  if (recent.lines.empty() || recent.lines.back() != line) recent.lines.emplace_back(line);
  return static_cast<ssize_t>(size);
}

/// Undoes the pinning that DPDK gives the thread that starts it. Meanwhile signals are blocked, so that the threads
/// DPDK makes never receive one that is meant for the node.
class CallerPreserved {
 public:
  CallerPreserved() {
    pthread_getaffinity_np(pthread_self(), sizeof affinity_, &affinity_);
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGSEGV, SIGILL, SIGFPE}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &signals_);
  }
  CallerPreserved(const CallerPreserved&) = delete;
  CallerPreserved& operator=(const CallerPreserved&) = delete;
  ~CallerPreserved() {
    pthread_setaffinity_np(pthread_self(), sizeof affinity_, &affinity_);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

  std::vector<int> cores() const {
    std::vector<int> cores;
    for (int core = 0; core < RTE_MAX_LCORE; ++core) {
      if (CPU_ISSET(core, &affinity_)) cores.push_back(core);
    }
    if (cores.empty()) cores.push_back(0);
    return cores;
  }

 private:
  cpu_set_t affinity_{};
  sigset_t signals_{};
};

std::vector<std::string> arguments_for(const PortSettings& settings, size_t pool_bytes, const std::vector<int>& cores) {
  std::vector<std::string> arguments{"sherd-node", "--no-telemetry", "--log-level=warning",
                                     fmt::format("--file-prefix=sherd-{}", getpid()),
                                     fmt::format("--lcores=0@({})", fmt::join(cores, ","))};
  if (settings.driver == PortDriver::pci) {
    arguments.insert(arguments.end(), {"-a", pci_device_arguments(settings.device)});
  } else {
    arguments.insert(arguments.end(), {"--no-pci", "--iova-mode=va"});
  }
  if (needs_hugepages(settings)) {
    arguments.emplace_back("--in-memory");
  } else {
    // The heap is touched as it is used. Only a NIC's pool lies in it: the others bring their own memory.
    constexpr size_t tables_bytes = 64 * MiB;
    arguments.insert(arguments.end(),
                     {"--no-huge", "--no-shconf", "-m", std::to_string((tables_bytes + pool_bytes) / MiB)});
  }
  arguments.insert(arguments.end(), settings.eal_arguments.begin(), settings.eal_arguments.end());
  return arguments;
}

/// DPDK makes a folder for itself even when it has nothing to put there. Only empty ones can be removed this way.
void remove_runtime_folder() {
  const std::filesystem::path folder = rte_eal_get_runtime_dir();
  if (rmdir(folder.c_str()) == 0) rmdir(folder.parent_path().c_str());
}

struct LcoreLease {
  // Without an lcore, of which there are over a hundred, a thread only goes without the pools' caches.
  LcoreLease() : held(rte_thread_register() == 0) {}
  LcoreLease(const LcoreLease&) = delete;
  LcoreLease& operator=(const LcoreLease&) = delete;
  ~LcoreLease() {
    if (held) rte_thread_unregister();
  }
  bool held;
};

}  // namespace

void start(const PortSettings& settings, size_t pool_bytes) {
  enum class State { fresh, failed, virtual_only, with_pci };
  static State state = State::fresh;
  const bool pci = settings.driver == PortDriver::pci;
  if (state == State::failed) throw Error("DPDK failed to start earlier, and a process has only one try");
  if (state == State::virtual_only && pci) throw Error("DPDK was started without PCI; open the PCI port first");
  if (state == State::fresh) {
    state = State::failed;
    rte_openlog_stream(fopencookie(nullptr, "w", {.write = take_log_line}));
    const CallerPreserved caller;
    // DPDK keeps pointers into its arguments.
    static std::vector<std::string> arguments = arguments_for(settings, pool_bytes, caller.cores());
    std::vector<char*> pointers(arguments.size() + 1);
    std::ranges::transform(arguments, pointers.begin(), [](std::string& argument) { return argument.data(); });
    const int result = rte_eal_init(static_cast<int>(arguments.size()), pointers.data());
    const int code = rte_errno;
    remove_runtime_folder();
    if (result < 0) {
      throw Error("cannot start DPDK with `{}`: {}; check eal_arguments{}{}", fmt::join(arguments, " "),
                  rte_strerror(code), pci ? ", hugepages and access to /dev/vfio" : "", complaints());
    }
    state = pci ? State::with_pci : State::virtual_only;
  }
  if (!pci) complaints();  // Those of earlier ports explain nothing about this one.
}

bool needs_hugepages(const PortSettings& settings) {
  const auto given = [&](std::string_view word) { return std::ranges::count(settings.eal_arguments, word) != 0; };
  if (given("--no-huge")) return false;
  return settings.driver == PortDriver::pci || (settings.driver == PortDriver::vdev && given("--in-memory"));
}

unsigned current_lcore() {
  if (rte_lcore_id() == LCORE_ID_ANY) {
    thread_local const LcoreLease lease;
  }
  return rte_lcore_id();
}

std::string unique_name(std::string_view prefix) {
  static std::atomic<unsigned> next = 0;
  return fmt::format("{}{}", prefix, next++);
}

std::string complaints() {
  RecentLines& recent = recent_lines();
  const std::lock_guard lock(recent.mutex);
  const std::deque<std::string> lines = std::exchange(recent.lines, {});
  return lines.empty() ? "" : fmt::format(" (DPDK: {})", fmt::join(lines, "; "));
}

}  // namespace sherd::eal
