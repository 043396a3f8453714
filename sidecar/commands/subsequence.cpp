#include "sidecar/commands/subsequence.hpp"

#include <array>
#include <cstdint>

#include "sidecar/commands/refusal.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t word_bits = 64;

/// Row r is for the first r bytes of `first`. Its bit c is clear if byte c of `second` makes the subsequence longer.
std::vector<uint64_t> fill_table(std::string_view first, std::string_view second, size_t words) {
  std::array<std::vector<uint64_t>, 256> places;
  for (const char letter : first) places[static_cast<uint8_t>(letter)].resize(words);
  for (size_t column = 0; column < second.size(); ++column) {
    std::vector<uint64_t>& bits = places[static_cast<uint8_t>(second[column])];
    if (!bits.empty()) bits[column / word_bits] |= uint64_t{1} << (column % word_bits);
  }
  std::vector<uint64_t> table((first.size() + 1) * words, UINT64_MAX);
  for (size_t row = 0; row < first.size(); ++row) {
    const std::vector<uint64_t>& matches = places[static_cast<uint8_t>(first[row])];
    __uint128_t sum = 0;
    for (size_t word = 0; word < words; ++word) {
      const uint64_t above = table[row * words + word];
      sum = (sum >> word_bits) + above + (above & matches[word]);
      table[(row + 1) * words + word] = static_cast<uint64_t>(sum) | (above & ~matches[word]);
    }
  }
  return table;
}

}  // namespace

std::vector<CommonRun> longest_common_subsequence(std::string_view first, std::string_view second) {
  const size_t words = (second.size() + word_bits - 1) / word_bits;
  Effort().spend(first.size() * words * word_bits);
  const std::vector<uint64_t> table = fill_table(first, second, words);
  std::vector<CommonRun> runs;
  for (size_t row = first.size(), column = second.size(); row != 0 && column != 0;) {
    if (first[row - 1] == second[column - 1]) {
      if (runs.empty() || runs.back().in_first != row || runs.back().in_second != column) runs.emplace_back();
      runs.back() = {--row, --column, runs.back().size + 1};
    } else if ((table[row * words + (column - 1) / word_bits] >> ((column - 1) % word_bits) & 1) == 0) {
      --row;
    } else {
      --column;
    }
  }
  return runs;
}

}  // namespace sherd::sidecar
