// The vector kernels' own source, compiled against SIMDe so that any machine can check their logic.
#pragma once

#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {

extern const Kernel emulated_kernels[5];

}  // namespace sherd::sharing
