#include "tests/unit/ports/echo_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <iomanip>
#include <sstream>

#include "dataplane/dpdk/dpdk_port.hpp"
#include "tests/unit/ports/traffic.hpp"

namespace sherd::testing {

constexpr int ready_descriptor = 3;

EchoProcess::EchoProcess(const PortSettings& settings, const Address& reply_to) {
  std::string orders = fmt::format(R"(SHERD_ECHO={} {} {} {} "{}" "{}" {})", static_cast<int>(settings.driver),
                                   settings.address.text(), settings.mtu, settings.memif_server ? 1 : 0,
                                   settings.device, settings.network_namespace, reply_to.text());
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
  const Descriptor ready(ends[0]);
  {
    const Descriptor childs_end(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, childs_end.get(), ready_descriptor);
    const std::array<const char*, 3> arguments{"echo", "[echo]", nullptr};
    const std::array<char*, 2> environment{orders.data(), nullptr};
    const int code = posix_spawn(&child_, "/proc/self/exe", &actions, nullptr,
                                 const_cast<char* const*>(arguments.data()), environment.data());
    posix_spawn_file_actions_destroy(&actions);
    REQUIRE(code == 0);
  }
  char sign = 0;
  REQUIRE(read(ready.get(), &sign, 1) == 1);
}

EchoProcess::~EchoProcess() {
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

TEST_CASE("the body of an EchoProcess", "[.][echo]") {
  const char* orders = std::getenv("SHERD_ECHO");
  REQUIRE(orders != nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  PortSettings settings;
  int driver = 0;
  std::string address;
  std::string reply_to;
  std::istringstream(orders) >> driver >> address >> settings.mtu >> settings.memif_server >>
      std::quoted(settings.device) >> std::quoted(settings.network_namespace) >> reply_to;
  settings.driver = static_cast<PortDriver>(driver);
  settings.address = address_of(address);

  Traffic traffic;
  const auto port = open_dpdk_port(settings, 500, traffic.loop);
  REQUIRE(write(ready_descriptor, "!", 1) == 1);
  for (;;) send(*port, address_of(reply_to), packets_of(*port, traffic.collect(*port, 1, *port)));
}

}  // namespace sherd::testing
