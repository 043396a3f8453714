// The error replies that more than one part gives.
#pragma once

#include <string_view>

namespace sherd::dealer::errors {

inline constexpr std::string_view syntax = "ERR syntax error";
inline constexpr std::string_view not_an_integer = "ERR value is not an integer or out of range";
inline constexpr std::string_view wrong_type = "WRONGTYPE Operation against a key holding the wrong kind of value";
inline constexpr std::string_view out_of_memory = "OOM command not allowed when used memory > 'maxmemory'.";

}  // namespace sherd::dealer::errors
