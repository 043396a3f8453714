// Redis's patterns: * ? [abc] [^a-c] and backslash, over bytes.
#pragma once

#include <optional>
#include <string_view>

namespace sherd::sidecar {

/// Takes no longer than the product of the two lengths, whatever the pattern.
bool matches_glob(std::string_view pattern, std::string_view text);

/// The same, but it takes from `allowance` the work that is out of proportion to the text. Nothing if that runs out.
std::optional<bool> matches_glob_within(std::string_view pattern, std::string_view text, size_t& allowance);

}  // namespace sherd::sidecar
