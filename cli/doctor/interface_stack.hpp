// What goes down with an interface: the bonds, bridges and VLANs on top of it.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "cli/doctor/network.hpp"

namespace sherd::cli::doctor {

/// Starts the one duty that the host may well be able to do without.
inline constexpr std::string_view address_duty = "the address ";

/// `interface` comes first.
inline std::vector<const Interface*> stack_on(const Network& network, const Interface& interface) {
  std::vector<const Interface*> stack{&interface};
  for (size_t index = 0; index < stack.size(); ++index) {
    for (const std::string& name : stack[index]->under) {
      const Interface* upper = network.find(name);
      if (upper != nullptr && std::ranges::count(stack, upper) == 0) stack.push_back(upper);
    }
  }
  return stack;
}

}  // namespace sherd::cli::doctor
