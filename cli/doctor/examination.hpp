// `sherd doctor`: chooses the checks that fit the question, and runs them. It is safe beside a running node.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "cli/doctor/report.hpp"

namespace sherd::cli::doctor {

/// An empty path or name was not given.
struct Question {
  std::filesystem::path config;
  std::vector<std::string> overrides;
  /// A NIC to vet.
  std::string device;
  /// Where to time syncs, in place of the node's data folder.
  std::filesystem::path folder;
  /// Judged in place of this host.
  std::filesystem::path capture;
  bool offline = false;
  Duration timeout = 3s;
};

/// Throws an Error only if there are no facts to judge. A bad configuration is a finding.
Report examine(const Question& question);

/// This host's facts, as text for Question::capture.
std::string capture_host(const Question& question);

}  // namespace sherd::cli::doctor
