#include "tests/simulator/record.hpp"

#include <xxhash.h>

namespace sherd::sim {

void Record::trace(ByteView bytes) {
  trace_hash = XXH3_64bits(bytes.data(), bytes.size()) + trace_hash * 0x100000001b3;
}

}  // namespace sherd::sim
