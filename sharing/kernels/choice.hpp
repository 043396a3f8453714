// Which kernels this processor runs. The build holds them all, whatever machine made it.
#pragma once

#include <vector>

#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {

/// Slowest first, so the portable kernel leads.
std::vector<const Kernel*> runnable_kernels();

const Kernel& fastest_kernel();

}  // namespace sherd::sharing
