#include "sharing/linear.hpp"

#include "sharing/kernels/choice.hpp"

namespace sherd::sharing {

void add_scaled(MutableBytes sum, ByteView bytes, uint8_t weight) {
  SHERD_ASSERT(sum.size() == bytes.size());
  const uint8_t* rows[] = {sum.data(), bytes.data()};
  const uint8_t weights[] = {1, weight};
  // A kernel does not promise to work in place.
  uint8_t piece[4096];
  for (size_t offset = 0; offset < sum.size(); offset += sizeof piece) {
    const size_t count = std::min(sizeof piece, sum.size() - offset);
    fastest_kernel().weighted_sum(rows, weights, 2, offset, count, piece);
    std::memcpy(sum.data() + offset, piece, count);
  }
}

}  // namespace sherd::sharing
