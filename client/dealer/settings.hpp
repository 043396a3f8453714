// What a dealer is told when it starts. It learns all else from the nodes.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/endpoint.hpp"
#include "base/limits.hpp"
#include "sharing/scheme.hpp"

namespace sherd::byzantine {
class Council;
}

namespace sherd::dealer {

struct Seed {
  /// A member's, or empty. With one, that member is dialled here, whatever address the charter gives it.
  std::string name;
  /// A node's control port.
  Endpoint control;
};

struct Settings {
  std::vector<Seed> seeds;
  /// The keyspace. With a tenant's certificate it is the name in it, unless a Byzantine cluster's rules allow another.
  std::string tenant = "default";
  /// Makes every string command look the same to the nodes, at the price of a read and a write for each.
  bool veil = false;
  /// A command is answered within this, if only with NOQUORUM or UNCERTAIN.
  Duration deadline = 5s;
  CoefficientSource coefficients = CoefficientSource::aes_ctr;
  /// What a conversation must give to AUTH before it may do anything else.
  std::optional<std::string> password;
  /// Exactly for a Byzantine cluster. The seeds then name every member.
  std::shared_ptr<const byzantine::Council> council;
  /// The member to which commands on CRDTs go. With none, they are refused.
  std::string replica;
  /// Of the tenant's Paillier modulus, if this dealer is the one to make it.
  unsigned paillier_bits = 3072;
};

/// Of a tenant or a keyspace.
inline bool is_plain_name(std::string_view name) {
  const auto plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  return !name.empty() && name.size() <= limits::name_bytes && std::ranges::all_of(name, plain);
}

/// That one dealing may write. In a Byzantine cluster, any dealing may come to need a commitment for each.
inline size_t most_integers(const Settings& settings) {
  return settings.council ? limits::committed_integers : SIZE_MAX;
}

}  // namespace sherd::dealer
