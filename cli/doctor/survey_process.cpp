#include <sched.h>

#include <thread>

#include "base/error.hpp"
#include "bpf/af_xdp_support.hpp"
#include "cli/doctor/survey.hpp"
#include "controlplane/disk/uring_queue.hpp"

namespace sherd::cli::doctor {
namespace {

template <typename Attempt>
std::string outcome_of(Attempt attempt) {
  try {
    attempt();
    return "ok";
  } catch (const Error& error) {
    return error.what();
  }
}

/// An isolated core is not in the inherited affinity, so a thread asks for them all and sees what its cpuset leaves.
Cores allowed_cores() {
  Cores cores;
  std::thread([&] {
    cpu_set_t set{};
    for (unsigned core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &set);
    sched_setaffinity(0, sizeof set, &set);
    sched_getaffinity(0, sizeof set, &set);
    for (unsigned core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &set)) cores.insert(core);
    }
  }).join();
  return cores;
}

}  // namespace

void survey_process(Facts& facts) {
  facts.add("process/build", SHERD_BUILD_FEATURES);
  facts.add("process/allowed_cores", format_cores(allowed_cores()));
  facts.add("process/io_uring", outcome_of(make_uring_queue));
  facts.add("process/af_xdp", outcome_of(require_af_xdp));
}

}  // namespace sherd::cli::doctor
