// Integers that cannot be mixed up with each other.
#pragma once

#include <compare>
#include <tuple>

namespace sherd {

template <typename Tag, typename Integer>
struct Tagged {
  Integer value = 0;

  constexpr Tagged() = default;
  constexpr explicit Tagged(Integer initial) : value(initial) {}
  constexpr auto operator<=>(const Tagged&) const = default;

  constexpr Tagged operator+(Integer count) const { return Tagged(static_cast<Integer>(value + count)); }
  constexpr Tagged operator-(Integer count) const { return Tagged(static_cast<Integer>(value - count)); }
  constexpr Integer operator-(Tagged other) const { return static_cast<Integer>(value - other.value); }
  constexpr Tagged& operator++() {
    ++value;
    return *this;
  }

  static auto fields(auto& self) { return std::tie(self.value); }
};

}  // namespace sherd
