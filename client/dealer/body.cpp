#include "client/dealer/body.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>

#include "base/codec.hpp"

namespace sherd::dealer {
namespace {

constexpr uint8_t format_version = 1;
constexpr uint8_t holds_nothing = 1;
constexpr uint8_t has_stamp = 2;
constexpr size_t header_bytes = 10;
constexpr size_t stamp_bytes = sizeof(uint64_t);
constexpr size_t checksum_bytes = sizeof(uint64_t);
constexpr size_t least_veiled_bytes = 128;

}  // namespace

size_t body_size(const Contents& contents) {
  return header_bytes + (contents.stamp != 0 ? stamp_bytes : 0) + contents.key.size() +
         contents.value.value_or("").size() + checksum_bytes;
}

size_t veiled_size(const Contents& contents) {
  return std::bit_ceil(std::max(body_size({contents.key, contents.value}) + stamp_bytes, least_veiled_bytes));
}

void write_body(const Contents& contents, MutableBytes body) {
  SHERD_ASSERT(body.size() >= body_size(contents));
  const std::string_view value = contents.value.value_or("");
  body[0] = format_version;
  body[1] = (contents.value ? 0 : holds_nothing) | (contents.stamp != 0 ? has_stamp : 0);
  store(&body[2], static_cast<uint32_t>(contents.key.size()));
  store(&body[6], static_cast<uint32_t>(value.size()));
  uint8_t* key = body.data() + header_bytes;
  if (contents.stamp != 0) store(std::exchange(key, key + stamp_bytes), contents.stamp);
  uint8_t* const after_key = std::ranges::copy(bytes_of(contents.key), key).out;
  uint8_t* const after_value = std::ranges::copy(bytes_of(value), after_key).out;
  const size_t checked = body.size() - checksum_bytes;
  std::fill(after_value, body.data() + checked, uint8_t{0});
  store<uint64_t>(body.data() + checked, XXH3_64bits(body.data(), checked));
}

std::optional<Contents> read_body(ByteView body) {
  if (body.size() < header_bytes + checksum_bytes) return std::nullopt;
  const ByteView checked = body.first(body.size() - checksum_bytes);
  if (load<uint64_t>(body.data() + checked.size()) != XXH3_64bits(checked.data(), checked.size())) return std::nullopt;

  Reader reader(checked);
  const auto version = reader.read<uint8_t>();
  const auto flags = reader.read<uint8_t>();
  const auto key_bytes = reader.read<uint32_t>();
  const auto value_bytes = reader.read<uint32_t>();
  const uint64_t stamp = (flags & has_stamp) != 0 ? reader.read<uint64_t>() : 0;
  Contents contents{text_of(reader.take(key_bytes)), text_of(reader.take(value_bytes)), stamp};
  if (!reader.ok() || version != format_version || flags > (holds_nothing | has_stamp)) return std::nullopt;
  if ((flags & holds_nothing) != 0) contents.value.reset();
  return contents;
}

}  // namespace sherd::dealer
