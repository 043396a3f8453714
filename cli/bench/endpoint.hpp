// One place where a server speaks the Redis protocol, and how a connection to it starts.
#pragma once

#include <optional>
#include <string>

#include "base/address.hpp"
#include "base/descriptor.hpp"

namespace sherd::cli::bench {

inline constexpr const char* not_redis = "its reply is not in the Redis protocol";
inline constexpr const char* closed_by_server = "it closed the connection";
/// How much of a server's own words is shown.
inline constexpr size_t longest_quote = 200;

struct Endpoint {
  Address address;
  std::optional<std::string> password;
  /// The node's name, if it is known.
  std::string name;

  /// A non-blocking socket whose connection is under way; or none, with errno set. Closing it discards what it has not
  /// sent, so that a write that was given up does not follow the removal of the keys.
  Descriptor dial() const;
  /// One command, which a server that will serve us answers with a status.
  std::string greeting() const;
};

}  // namespace sherd::cli::bench
