// Checks on our own mistakes. They stay on in production: a node that has broken an invariant must stop, not vote.
#pragma once

namespace sherd {

[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace sherd

#define SHERD_ASSERT(condition)                               \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() \
                                                     : ::sherd::assertion_failed(#condition, __FILE__, __LINE__))
