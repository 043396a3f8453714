#include "cli/node_process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/error.hpp"
#include "cli/console.hpp"

namespace sherd::cli {
namespace {

/// As shells report a command that could not be run.
constexpr int cannot_run = 127;

[[noreturn]] void become(const std::vector<char*>& arguments, pid_t parent, int output) {
  // The parent may have died before the tie was made.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(cannot_run);
  // Ctrl-C then reaches the parent alone, which stops the nodes in its own time. Being in the background must not
  // keep a node from writing to the terminal.
  setpgid(0, 0);
  std::signal(SIGTTOU, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (output >= 0 && dup2(output, STDOUT_FILENO) < 0) _exit(cannot_run);
  execv(arguments.front(), arguments.data());
  complain(fmt::format("cannot run {}: {}", arguments.front(), describe_errno(errno)));
  _exit(cannot_run);
}

}  // namespace

NodeProcess::NodeProcess(std::vector<std::string> command, int output) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw Error("cannot start {}: {}", command.front(), describe_errno(errno));
  if (id_ == 0) become(arguments, parent, output);
}

NodeProcess::~NodeProcess() {
  if (!running_) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void NodeProcess::ask_to_stop() const {
  if (!running_) return;
  kill(id_, SIGTERM);
  // In case somebody has paused it.
  kill(id_, SIGCONT);
}

std::optional<int> NodeProcess::notice_end() {
  int status = 0;
  if (!running_ || waitpid(id_, &status, WNOHANG) != id_) return std::nullopt;
  running_ = false;
  return status;
}

std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was ended by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

}  // namespace sherd::cli
