#include "cli/node_process.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "base/descriptor.hpp"

namespace sherd::cli {
namespace {

std::string wait_for_end(NodeProcess& process) {
  siginfo_t ignored{};
  REQUIRE(waitid(P_PID, static_cast<id_t>(process.id()), &ignored, WEXITED | WNOWAIT) == 0);
  return describe_end(process.notice_end().value());
}

TEST_CASE("a child's end is reported once") {
  NodeProcess process({"/bin/sh", "-c", "exit 7"});
  CHECK(wait_for_end(process) == "exited with status 7");
  CHECK_FALSE(process.running());
  CHECK_FALSE(process.notice_end());
}

TEST_CASE("a child dies with a parent that is killed") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const Descriptor reading(ends[0]);
  const pid_t parent = fork();
  if (parent == 0) {
    dup2(ends[1], STDOUT_FILENO);
    const NodeProcess child({"/bin/sh", "-c", "echo; exec sleep 60"});
    pause();
    _exit(1);
  }
  close(ends[1]);
  char started = 0;
  CHECK(read(reading.get(), &started, 1) == 1);
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  // The pipe closes when its last writer is gone.
  pollfd closed{.fd = reading.get(), .events = POLLIN};
  CHECK(poll(&closed, 1, 30'000) == 1);
  CHECK((closed.revents & POLLHUP) != 0);
}

}  // namespace
}  // namespace sherd::cli
