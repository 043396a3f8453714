#include "tests/simulator/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace sherd::sim {
namespace {

/// Calls that take effect one after another, with no other in between.
struct Stretch {
  uint64_t first_value = 0;
  uint64_t latest_begin = 0;
  uint64_t earliest_end = Call::open;

  /// Adds calls that may come in any order among themselves. False if one ended before an earlier one began.
  bool append(std::span<const Call* const> calls) {
    const uint64_t earlier = latest_begin;
    for (const Call* call : calls) {
      if (call->ended < earlier) return false;
      latest_begin = std::max(latest_begin, call->began);
      earliest_end = std::min(earliest_end, call->ended);
    }
    return true;
  }
  bool append(const Call* call) { return append({&call, 1}); }
};

/// The calls that one value of a key had to do with.
struct Version {
  const Call* writer = nullptr;
  std::vector<const Call*> readers;
  /// The call that saw it and replaced it in one step.
  const Call* successor = nullptr;
};
using Versions = std::map<uint64_t, Version>;

std::string file_by_value_seen(std::span<const Call> calls, Versions& versions) {
  for (const Call& call : calls) {
    if (!call.saw) continue;
    Version& version = versions[*call.saw];
    if (!call.wrote) {
      version.readers.push_back(&call);
    } else if (std::exchange(version.successor, &call) != nullptr) {
      return fmt::format("two commands each replaced value {}", *call.saw);
    }
  }
  return {};
}

}  // namespace

std::string check_register(std::span<const Call> calls) {
  const Call creation{.began = 0, .ended = 0};
  Versions versions{{0, {.writer = &creation}}};
  for (const Call& call : calls) {
    if (call.wrote) versions[*call.wrote].writer = &call;
  }
  if (std::string fault = file_by_value_seen(calls, versions); !fault.empty()) return fault;

  // A plain write, its readers, the swap that replaced it, that one's readers, and so on, make one stretch.
  std::vector<Stretch> stretches;
  size_t placed = 0;
  for (const auto& [first, head] : versions) {
    if (head.writer == nullptr) return fmt::format("value {} was read, but never written", first);
    if (head.writer->saw) continue;
    Stretch stretch{first};
    for (uint64_t value = first;; ++placed) {
      const Version& version = versions.at(value);
      if (!stretch.append(version.writer) || !stretch.append(version.readers)) {
        return fmt::format("value {} was written or read ahead of its turn", value);
      }
      if (version.successor == nullptr) break;
      value = version.successor->wrote.value_or(0);
    }
    ++placed;
    stretches.push_back(stretch);
  }
  if (placed != versions.size()) return "some swaps replaced each other's values in a circle";

  // A stretch must precede another if it ends anywhere before the other begins anywhere. Any cycle of that relation
  // contains one of length two.
  for (auto one = stretches.begin(); one != stretches.end(); ++one) {
    for (auto other = stretches.begin(); other != one; ++other) {
      if (one->earliest_end < other->latest_begin && other->earliest_end < one->latest_begin) {
        return fmt::format("values {} and {} each had to come before the other", other->first_value, one->first_value);
      }
    }
  }
  return {};
}

std::string check_counter(std::span<const Call> calls) {
  Versions versions;
  if (std::string fault = file_by_value_seen(calls, versions); !fault.empty() || versions.empty()) return fault;
  std::vector<const Call*> uncertain;
  for (const Call& call : calls) {
    if (call.wrote && !call.saw) uncertain.push_back(&call);
  }
  // A step that nobody claims was an uncertain increment, and the earliest of those fits wherever a later one would.
  std::ranges::sort(uncertain, std::greater{}, &Call::began);

  Stretch all;
  const uint64_t highest = versions.rbegin()->first;
  for (uint64_t value = 0; value <= highest; ++value) {
    Version& version = versions[value];
    if (version.successor == nullptr && value != highest) {
      if (uncertain.empty()) return fmt::format("the counter reached {} with too few increments", highest);
      version.successor = uncertain.back();
      uncertain.pop_back();
    }
    if (!all.append(version.readers) || (version.successor != nullptr && !all.append(version.successor))) {
      return fmt::format("the counter was seen at {} ahead of its turn", value);
    }
  }
  return {};
}

}  // namespace sherd::sim
