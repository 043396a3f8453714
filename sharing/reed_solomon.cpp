#include "sharing/reed_solomon.hpp"

#include <isa-l/erasure_code.h>

#include <algorithm>
#include <climits>

#include "sharing/kernels/choice.hpp"

namespace sherd::sharing {
namespace {

/// Below this ISA-L falls back on tables indexed by the data.
constexpr size_t least_isal_bytes = 64;
constexpr size_t isal_table_bytes = 32;

}  // namespace

void write_fragments(const Interpolation& interpolation, std::span<const uint8_t* const> known, size_t offset,
                     size_t count, std::span<const ShareTarget> targets) {
  SHERD_ASSERT(known.size() <= limits::voters && targets.size() <= limits::voters);
  const bool suits_isal = count >= least_isal_bytes && count <= INT_MAX;
  uint8_t matrix[limits::voters * limits::voters];
  uint8_t* outputs[limits::voters];
  size_t output_count = 0;
  for (const ShareTarget& target : targets) {
    const Weights weights = interpolation.weights_at(target.x);
    if (const auto point = interpolation.index_of(target.x)) {
      std::memcpy(target.out, known[*point] + offset, count);
    } else if (suits_isal) {
      std::copy_n(weights.begin(), known.size(), matrix + output_count * known.size());
      outputs[output_count++] = target.out;
    } else {
      fastest_kernel().weighted_sum(known.data(), weights.data(), known.size(), offset, count, target.out);
    }
  }
  if (output_count == 0) return;

  // ISA-L only reads its inputs, but does not declare them const.
  uint8_t* inputs[limits::voters];
  for (size_t index = 0; index < known.size(); ++index) inputs[index] = const_cast<uint8_t*>(known[index]) + offset;
  uint8_t tables[sizeof matrix * isal_table_bytes];
  const auto columns = static_cast<int>(known.size());
  const auto rows = static_cast<int>(output_count);
  ec_init_tables(columns, rows, matrix, tables);
  ec_encode_data(static_cast<int>(count), columns, rows, tables, inputs, outputs);
}

}  // namespace sherd::sharing
