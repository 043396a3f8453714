// The rights of a Byzantine cluster's access rules, as people write them.
#pragma once

#include "protocol/byzantine/request.hpp"

namespace sherd::dealer {

/// "all", "none", or some of read, write, add and random between commas, in any case.
std::optional<uint8_t> parse_rights(std::string_view text);
std::string format_rights(uint8_t rights);

/// The error reply for a client that lacks the right.
std::string denial(byzantine::Right right, std::string_view keyspace);

}  // namespace sherd::dealer
