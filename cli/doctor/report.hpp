// What `sherd doctor` found, for people and for scripts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/doctor/finding.hpp"
#include "cli/doctor/host_checks.hpp"

namespace sherd::cli::doctor {

/// A NIC with no interface here, an interface with no PCI device, or both together.
struct Nic {
  std::optional<PciDevice> device;
  std::optional<Interface> interface;
  std::vector<std::string> duties;
};

struct Report {
  Findings findings;
  /// Only when the host is judged in general.
  std::vector<Nic> nics;

  size_t count(Verdict verdict) const;
  /// With `strict`, a warning is as bad as a failure.
  bool passes(bool strict) const { return count(Verdict::failed) == 0 && (!strict || count(Verdict::warning) == 0); }
};

std::vector<Nic> list_nics(const Host& host);

std::string_view name_of(Verdict verdict);
std::string format_table(const Report& report);
std::string format_json(const Report& report, bool strict);
/// What scripts get when nothing could be checked.
std::string format_json_failure(std::string_view error);

}  // namespace sherd::cli::doctor
