// Field::of() for the fields of about 256 bits, with no branch on the integer's sign.
#pragma once

#include "sharing/verifiable/group.hpp"

namespace sherd::verifiable {

inline Exponent exponent_of(const Field& field, int64_t integer) {
  constexpr uint64_t bias = uint64_t{1} << 63;
  const auto widened = [](uint64_t word) {
    Exponent exponent{};
    std::memcpy(exponent.data(), &word, sizeof word);
    return exponent;
  };
  return field.subtract(widened(static_cast<uint64_t>(integer) ^ bias), widened(bias));
}

}  // namespace sherd::verifiable
