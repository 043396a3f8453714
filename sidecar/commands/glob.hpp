// Redis's patterns: * ? [abc] [^a-c] and backslash, over bytes.
#pragma once

#include <string_view>

namespace sherd::sidecar {

/// Takes no longer than the product of the two lengths, whatever the pattern.
bool matches_glob(std::string_view pattern, std::string_view text);

}  // namespace sherd::sidecar
