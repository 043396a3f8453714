// What the steering program and its loader share. This file is both C and C++.
#pragma once

#include <linux/types.h>

enum { steering_queues = 64 };

/// The data port's address. While it is all zeroes, every frame goes to the kernel.
struct steering_target {
  __be32 host;
  __be16 port;
  __u16 padding;
};
