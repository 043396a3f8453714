#include "base/assert.hpp"

#include <cstdio>
#include <cstdlib>

namespace sherd {

void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "sherd: internal error at %s:%d: expected %s\n", file, line, condition);
  std::abort();
}

}  // namespace sherd
