// The user's program, as a child that gets this process's signals and gives it its way of ending.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <string>
#include <vector>

namespace sherd::cli {

class Program {
 public:
  /// From here on this thread, and those that it starts, keep their signals for wait(). `variables` replace those of
  /// the same names. A command that cannot be run ends with 126 or 127, as in a shell.
  Program(std::vector<std::string> command, std::vector<std::string> variables);
  Program(const Program&) = delete;

  /// Passes signals on until it has ended, and returns its wait status. Signals then take their course again.
  int wait();
  /// From any thread.
  void send(int signal) const;

  /// Ends this process by the same signal, or returns the exit code.
  static int imitate(int wait_status);

 private:
  sigset_t kept_{};
  sigset_t before_{};
  pid_t id_ = 0;
};

}  // namespace sherd::cli
