// Which kernels this processor runs. The build holds them all, whatever machine made it.
#pragma once

#include <vector>

#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {

/// Slowest first, so the portable kernel leads.
std::vector<const Kernel*> runnable_kernels();

/// The last of `kernels` that gives the portable kernel's bytes on a sample. One that a compiler or an emulator has got
/// wrong would store shares that nobody can combine, so it is passed over with a warning.
const Kernel& last_sound(const std::vector<const Kernel*>& kernels);

const Kernel& fastest_kernel();

}  // namespace sherd::sharing
