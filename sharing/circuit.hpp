// Secure multi-party computation on Shamir shares in the prime field, for holders that follow the protocol.
//
// A circuit is public. Its holders work through it in rounds: in each, they open some values that are masked by
// material from a dealer, and so are uniform whatever the inputs. Material must never serve twice.
#pragma once

#include <span>
#include <vector>

#include "sharing/prime_field.hpp"

namespace sherd {

/// Wires are numbered: first the inputs, and then one for each gate. A gate reads only earlier wires.
struct Gate {
  /// A comparison gives 1 or 0.
  enum class Kind : uint8_t { constant = 1, add = 2, subtract = 3, multiply = 4, is_negative = 5, is_zero = 6 };

  Kind kind = Kind::constant;
  uint32_t left = 0;
  uint32_t right = 0;
  int64_t constant = 0;

  static auto fields(auto& self) { return std::tie(self.kind, self.left, self.right, self.constant); }
};

struct Circuit {
  static constexpr size_t most_rounds = 64;

  uint32_t inputs = 0;
  std::vector<Gate> gates;
  std::vector<uint32_t> outputs;

  static auto fields(auto& self) { return std::tie(self.inputs, self.gates, self.outputs); }
};

/// It takes any Circuit at all. The other functions take only one that passes.
bool well_formed(const Circuit& circuit);

size_t material_size(const Circuit& circuit);
/// The dealer's part. The result is secret, and each element of it is to be dealt like an input.
std::vector<Element> preprocess(const Circuit& circuit, Randomness& randomness);

/// How many values each round opens. None is zero.
std::vector<size_t> opening_sizes(const Circuit& circuit);

/// One holder's part, given the values that earlier rounds have opened. It gives its shares of those that the next
/// round opens, or after the last round, of the outputs. The same arguments always give the same result.
std::vector<Element> evaluate(const Circuit& circuit, std::span<const Element> inputs,
                              std::span<const Element> material, std::span<const std::vector<Element>> opened);

}  // namespace sherd
