// The work around the runs: checking the server, filling the keys, and removing them. Each chore rides through a
// failover by trying the endpoints in turn for `timeout`, and then throws an Error.
#pragma once

#include <span>

#include "base/clock.hpp"
#include "cli/bench/endpoint.hpp"
#include "cli/bench/server_facts.hpp"
#include "cli/bench/workload.hpp"

namespace sherd::cli::bench {

/// Writes nothing. Throws if no endpoint can be reached, or if there is an objection to one.
ServerFacts inspect_server(std::span<const Endpoint> endpoints, size_t footprint_bytes, Duration timeout);
/// Returns once a read is answered, which takes a leader.
void await_service(std::span<const Endpoint> endpoints, const Keys& keys, Duration timeout);
/// So that every read finds a value.
void fill_keys(std::span<const Endpoint> endpoints, const Workload& workload, Duration timeout);
/// Returns how many there were. It carries on after a first interruption.
uint64_t remove_keys(std::span<const Endpoint> endpoints, const Keys& keys, Duration timeout);

}  // namespace sherd::cli::bench
