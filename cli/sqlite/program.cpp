#include "cli/sqlite/program.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "cli/console.hpp"

namespace sherd::cli {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();
  return pointers;
}

/// One that ends in "=" only removes.
std::vector<std::string> environment_with(std::vector<std::string> variables) {
  std::vector<std::string> all;
  for (char** each = environ; *each != nullptr; ++each) all.emplace_back(*each);
  for (std::string& variable : variables) {
    const std::string name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(all, [&](const std::string& inherited) { return inherited.starts_with(name); });
    if (variable != name) all.push_back(std::move(variable));
  }
  return all;
}

}  // namespace

Program::Program(std::vector<std::string> command, std::vector<std::string> variables) {
  std::vector<std::string> environment = environment_with(std::move(variables));
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> settings = pointers_to(environment);
  sigfillset(&kept_);
  // Job control stops this process along with the program, or the shell would never see the job stop.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&kept_, signal);
  pthread_sigmask(SIG_BLOCK, &kept_, &before_);
  // If it were ignored, the program's end would go unreported.
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw Error("cannot start {}: {}", command.front(), describe_errno(errno));
  if (id_ != 0) return;
  // SIGKILL cannot be passed on otherwise. The parent may have died before the tie was made.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(126);
  std::signal(SIGCHLD, on_child);
  sigprocmask(SIG_SETMASK, &before_, nullptr);
  execvpe(arguments.front(), arguments.data(), settings.data());
  const int code = errno;
  complain(fmt::format("cannot run {}: {}", command.front(), describe_errno(code)));
  _exit(code == ENOENT ? 127 : 126);
}

int Program::wait() {
  for (;;) {
    siginfo_t signal{};
    if (sigwaitinfo(&kept_, &signal) < 0) continue;
    // A terminal signals the whole foreground group, so the program has those already. Its hang-up goes only to the
    // session's leader.
    const bool has_it = signal.si_code == SI_KERNEL && !(signal.si_signo == SIGHUP && getsid(0) == getpid());
    if (signal.si_signo == SIGCHLD) {
      // Not reaped, so that its id stays its own for send().
      siginfo_t end{};
      if (waitid(P_PID, static_cast<id_t>(id_), &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid == 0) continue;
      const timespec at_once{};
      while (sigtimedwait(&kept_, nullptr, &at_once) > 0) continue;
      pthread_sigmask(SIG_SETMASK, &before_, nullptr);
      return end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0) : W_EXITCODE(0, end.si_status);
    }
    if (!has_it && signal.si_pid != id_ && signal.si_pid != getpid()) kill(id_, signal.si_signo);
  }
}

void Program::send(int signal) const { kill(id_, signal); }

int Program::imitate(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  raise(signal);
  return 128 + signal;
}

}  // namespace sherd::cli
