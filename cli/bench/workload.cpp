#include "cli/bench/workload.hpp"

#include <fmt/core.h>

#include "cli/bench/dice.hpp"

namespace sherd::cli::bench {
namespace {

/// Enough for `most_keys`. Keys of one length make requests of one length.
constexpr size_t key_digits = 7;

}  // namespace

bool Keys::is_id(std::string_view text) {
  return text.size() == 2 * id_bytes && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Keys::Keys(std::string_view id, uint32_t count)
    : id_(id), count_(count), opening_(fmt::format("${}\r\n{}", prefix().size() + key_digits, prefix())) {
  SHERD_ASSERT(is_id(id) && count != 0 && count <= most_keys);
}

void Keys::append(Buffer& out, uint32_t key) const {
  SHERD_ASSERT(key < count_);
  out.append(opening_);
  uint8_t* digits = out.extend(key_digits);
  for (size_t place = key_digits; place-- != 0; key /= 10) digits[place] = static_cast<uint8_t>('0' + key % 10);
  out.append("\r\n");
}

void Keys::append_command(Buffer& out, std::string_view name, uint32_t first, uint32_t end) const {
  out.append(fmt::format("*{}\r\n${}\r\n{}\r\n", 1 + end - first, name.size(), name));
  for (uint32_t key = first; key < end; ++key) append(out, key);
}

Workload::Workload(Keys keys, size_t value_bytes, uint64_t seed)
    : keys_(std::move(keys)), value_bytes_(value_bytes), value_(fmt::format("${}\r\n", value_bytes)) {
  value_.reserve(value_.size() + value_bytes + 2);
  // Random, so that nothing on the way gains by compressing it.
  Dice dice(seed);
  for (size_t index = 0; index < value_bytes; ++index) value_ += static_cast<char>(dice());
  value_ += "\r\n";
}

void Workload::append_get(Buffer& out, uint32_t key) const {
  out.append("*2\r\n$3\r\nGET\r\n");
  keys_.append(out, key);
}

std::string_view Workload::begin_set(Buffer& out, uint32_t key) const {
  out.append("*3\r\n$3\r\nSET\r\n");
  keys_.append(out, key);
  return value_;
}

std::string command_of(std::initializer_list<std::string_view> words) {
  std::string command = fmt::format("*{}\r\n", words.size());
  for (const std::string_view word : words) command += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return command;
}

}  // namespace sherd::cli::bench
