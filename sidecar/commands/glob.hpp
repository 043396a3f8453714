// Redis's patterns: * ? [abc] [^a-c] and backslash, over bytes.
#pragma once

#include <optional>
#include <string_view>

namespace sherd::sidecar {

/// For all that one command matches. It takes about a tenth of a second to spend.
inline constexpr size_t glob_allowance = size_t{64} << 20;

/// Takes no longer than the product of the two lengths, whatever the pattern.
bool matches_glob(std::string_view pattern, std::string_view text);

/// The same, but it takes from `allowance` the work that is out of proportion to the text. Nothing if that runs out.
std::optional<bool> matches_glob_within(std::string_view pattern, std::string_view text, size_t& allowance);

}  // namespace sherd::sidecar
