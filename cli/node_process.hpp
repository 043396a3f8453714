// A child process that cannot outlive this one, even through kill -9. It shares our stdout and stderr.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace sherd::cli {

class NodeProcess {
 public:
  /// Call on the main thread: the kernel ties the child's life to the thread that made it.
  /// `output`, if it is a descriptor, takes the place of stdout.
  explicit NodeProcess(std::vector<std::string> command, int output = -1);
  NodeProcess(const NodeProcess&) = delete;
  NodeProcess& operator=(const NodeProcess&) = delete;
  /// Kills it if it still runs, and waits for that.
  ~NodeProcess();

  pid_t id() const { return id_; }
  /// As of the last notice_end().
  bool running() const { return running_; }
  void ask_to_stop() const;
  /// Once, when it has ended: its wait status.
  std::optional<int> notice_end();

 private:
  pid_t id_ = 0;
  bool running_ = true;
};

/// Such as "exited with status 1" or "was ended by signal 9 (Killed)".
std::string describe_end(int wait_status);

}  // namespace sherd::cli
