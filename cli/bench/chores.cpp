#include "cli/bench/chores.hpp"

#include <algorithm>
#include <functional>
#include <thread>

#include "base/limits.hpp"
#include "cli/bench/caller.hpp"

namespace sherd::cli::bench {
namespace {

/// However short the runs' timeout, one answer may take a failover.
constexpr Duration least_patience = 10s;
constexpr Duration retry_pause = 100ms;
constexpr uint32_t keys_at_once = 1000;
constexpr size_t bytes_at_once = 1 * MiB;
constexpr unsigned most_sweeps = 5;

/// `step` does a part of the work, may be repeated, and returns whether more is left. Each part has `timeout` anew.
void persist(std::span<const Endpoint> endpoints, Duration timeout, Urgency heeded,
             const std::function<bool(Caller&)>& step) {
  const SystemClock clock;
  Instant deadline = clock.now() + timeout;
  for (size_t attempt = 0;; ++attempt) {
    try {
      Caller caller(endpoints[attempt % endpoints.size()], std::max(timeout, least_patience), heeded);
      while (step(caller)) deadline = clock.now() + timeout;
      return;
    } catch (const Refused&) {
      throw;
    } catch (const Error&) {
      if (urgency() >= heeded || (clock.now() >= deadline && attempt + 1 >= endpoints.size())) throw;
    }
    std::this_thread::sleep_for(retry_pause);
  }
}

ServerFacts facts_from(Caller& caller) {
  try {
    return read_server_facts(caller.ask(command_of({"INFO"}), 1, Reply::Kind::bulk).text);
  } catch (const Refused&) {
    // Hosted servers often forbid INFO.
    return {};
  }
}

uint64_t sweep(std::span<const Endpoint> endpoints, const Keys& keys, Duration timeout) {
  uint64_t removed = 0;
  uint32_t first = 0;
  persist(endpoints, timeout, Urgency::abandon, [&](Caller& caller) {
    const uint32_t end = std::min(first + keys_at_once, keys.count());
    Buffer command;
    keys.append_command(command, "DEL", first, end);
    removed += caller.ask(text_of(command.view()), 1, Reply::Kind::integer).number;
    first = end;
    return first != keys.count();
  });
  return removed;
}

}  // namespace

ServerFacts inspect_server(std::span<const Endpoint> endpoints, size_t footprint_bytes, Duration timeout) {
  std::optional<ServerFacts> first;
  std::string problems;
  for (const Endpoint& endpoint : endpoints) {
    try {
      Caller caller(endpoint, std::max(timeout, least_patience), Urgency::stop);
      const ServerFacts facts = facts_from(caller);
      if (const std::optional<std::string> objection = objection_to(facts, footprint_bytes)) {
        throw Refused("will not write to {}: {}", endpoint.address.text(), *objection);
      }
      if (!first) first = facts;
    } catch (const Refused&) {
      throw;
    } catch (const Error& error) {
      problems += fmt::format("{}{}", problems.empty() ? "" : "; ", error.what());
    }
  }
  if (!first) throw Error("cannot reach {}. Is the server running there?", problems);
  return *first;
}

void await_service(std::span<const Endpoint> endpoints, const Keys& keys, Duration timeout) {
  Buffer command;
  keys.append_command(command, "EXISTS", 0, 1);
  persist(endpoints, timeout, Urgency::stop, [&](Caller& caller) {
    caller.ask(text_of(command.view()), 1, Reply::Kind::integer);
    return false;
  });
}

void fill_keys(std::span<const Endpoint> endpoints, const Workload& workload, Duration timeout) {
  const uint32_t count = workload.keys().count();
  uint32_t first = 0;
  // Not cut off in the middle of a batch, whose writes could then outlast the keys' removal.
  persist(endpoints, timeout, Urgency::abandon, [&](Caller& caller) {
    if (urgency() != Urgency::none) return false;
    Buffer commands;
    uint32_t end = first;
    for (; end < count && end - first < keys_at_once && commands.size() < bytes_at_once; ++end) {
      commands.append(workload.begin_set(commands, end));
    }
    caller.ask(text_of(commands.view()), end - first, Reply::Kind::status);
    first = end;
    return first != count;
  });
}

uint64_t remove_keys(std::span<const Endpoint> endpoints, const Keys& keys, Duration timeout) {
  // Writes from a connection that was given up may still be landing, so only a sweep that finds nothing is the last.
  uint64_t removed = 0;
  for (unsigned sweeps = 0; sweeps < most_sweeps; ++sweeps) {
    const uint64_t found = sweep(endpoints, keys, timeout);
    if (found == 0) return removed;
    removed += found;
  }
  throw Error("they are still being written");
}

}  // namespace sherd::cli::bench
