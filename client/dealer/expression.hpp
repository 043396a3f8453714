// Compiles the expression of INT.EVAL into a circuit. The text is public, literals included; keys and ARGV are secret.
//
// Statements are `target = expression`, separated by `;` or by line ends, and run in order. A line may end early after
// an operator or within parentheses. A target is KEYS[n] or a local name. An operand is either of those, ARGV[n], a
// decimal int64, min(a, b) or max(a, b). The operators are C's, from the tightest: unary - and !, then *, then + -,
// then < <= > >=, then == !=, then &&, then ||, then ?:. Nothing is skipped: both sides of a choice are computed.
//
// Arithmetic is exact while each value, and each difference that is compared, is less than 2^126 in magnitude.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sharing/circuit.hpp"

namespace sherd::dealer {

inline constexpr size_t expression_bytes = 16 * 1024;
inline constexpr size_t expression_depth = 64;

struct Compiled {
  /// Well formed. Its inputs are the distinct keys and then the arguments, and its outputs are the assigned keys.
  Circuit circuit;
  /// One for each distinct key, in the order of their wires.
  std::vector<bool> assigned;
};

/// `key_inputs[i]` is the wire of KEYS[i + 1]. They are dense from 0, and repeat if a key is named twice.
/// Throws an Error of one line, which names the cause and its column.
Compiled compile(std::string_view text, std::span<const size_t> key_inputs, size_t arguments);

}  // namespace sherd::dealer
