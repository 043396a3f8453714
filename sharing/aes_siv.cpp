#include "sharing/aes_siv.hpp"

#include <algorithm>
#include <bit>

#include "base/codec.hpp"

namespace sherd {
namespace {

/// Its lowest byte is the block's first.
using Block = unsigned __int128;
static_assert(std::endian::native == std::endian::little);

constexpr size_t block_bytes = sizeof(Block);
constexpr size_t most_lanes = 16;
constexpr size_t keystream_blocks = 64;
constexpr Block padding = 0x80;
/// The two bits that the RFC clears in a first counter.
constexpr Block carry_stops = padding << 64 | padding << 96;

/// Filled up with zeros.
Block read_block(const uint8_t* from, size_t bytes = block_bytes) {
  Block block = 0;
  if (bytes >= block_bytes) {
    std::memcpy(&block, from, block_bytes);
  } else if (constexpr size_t word = sizeof(uint64_t); bytes >= word) {
    block = Block{load<uint64_t>(from + bytes - word)} << 8 * (bytes - word) | load<uint64_t>(from);
  } else {
    for (size_t index = bytes; index-- != 0;) block = block << 8 | from[index];
  }
  return block;
}

Block reversed(Block block) {
  return Block{__builtin_bswap64(static_cast<uint64_t>(block))} << 64 |
         __builtin_bswap64(static_cast<uint64_t>(block >> 64));
}

Block doubled(Block block) {
  const Block number = reversed(block);
  return reversed(number << 1 ^ (0x87 & (0 - (number >> 127))));
}

void encrypt(sharing::BlockCipher& cipher, Block* blocks, size_t count) {
  cipher.encrypt(reinterpret_cast<uint8_t*>(blocks), count);
}

}  // namespace

AesSiv::AesSiv(const Key& key, const sharing::Kernel& kernel)
    : authenticating_(std::span(key).first<sharing::aes_key_bytes>(), kernel),
      encrypting_(std::span(key).last<sharing::aes_key_bytes>(), kernel) {
  Masks& masks = masks_.value;
  masks.whole = 0;
  encrypt(authenticating_, &masks.whole, 1);
  masks.whole = doubled(masks.whole);
  masks.padded = doubled(masks.whole);
  // The CMAC of a block of zeros.
  masks.for_long = masks.whole;
  encrypt(authenticating_, &masks.for_long, 1);
  masks.for_short = doubled(masks.for_long);
}

/// What CMAC adds to its state there. S2V adds D to the last 16 bytes, which may lie across two blocks.
AesSiv::Block AesSiv::block_of(ByteView message, size_t offset) const {
  const Masks& masks = masks_.value;
  const size_t left = message.size() - offset;
  const Block block = read_block(message.data() + offset, left);
  if (left >= 2 * block_bytes) return block;
  if (left > block_bytes) return block ^ masks.for_long << 8 * (left - block_bytes);
  if (left == block_bytes) return block ^ masks.for_long ^ masks.whole;
  const Block padded = block ^ padding << 8 * left;
  if (offset == 0) return padded ^ masks.for_short ^ masks.whole;
  return padded ^ masks.for_long >> 8 * (block_bytes - left) ^ masks.padded;
}

void AesSiv::work_out_ivs(std::span<Lane> lanes) {
  std::array<Block, most_lanes> states;
  for (Lane& lane : lanes) lane.iv = 0;
  for (size_t offset = 0;; offset += block_bytes) {
    const auto goes_on = [&](const Lane& lane) { return offset == 0 || offset < lane.in.size(); };
    size_t count = 0;
    for (const Lane& lane : lanes) {
      if (goes_on(lane)) states[count++] = lane.iv ^ block_of(lane.in, offset);
    }
    if (count == 0) return;
    encrypt(authenticating_, states.data(), count);
    count = 0;
    for (Lane& lane : lanes) {
      if (goes_on(lane)) lane.iv = states[count++];
    }
  }
}

void AesSiv::apply_keystreams(std::span<const Lane> lanes) {
  struct Place {
    const Lane* lane;
    size_t offset;
  };
  std::array<Block, keystream_blocks> stream;
  std::array<Place, keystream_blocks> places;
  size_t count = 0;
  const auto apply = [&] {
    encrypt(encrypting_, stream.data(), count);
    for (size_t index = 0; index < count; ++index) {
      const auto [lane, offset] = places[index];
      const size_t left = lane->in.size() - offset;
      Block block = stream[index] ^ read_block(lane->in.data() + offset, left);
      if (left >= block_bytes) {
        std::memcpy(lane->out + offset, &block, block_bytes);
      } else {
        for (size_t byte = 0; byte < left; ++byte, block >>= 8) lane->out[offset + byte] = static_cast<uint8_t>(block);
      }
    }
    count = 0;
  };
  for (const Lane& lane : lanes) {
    Block counter = reversed(lane.iv & ~carry_stops);
    for (size_t offset = 0; offset < lane.in.size(); offset += block_bytes) {
      places[count] = {&lane, offset};
      stream[count++] = reversed(counter++);
      if (count == keystream_blocks) apply();
    }
  }
  if (count != 0) apply();
}

AesSiv::Iv AesSiv::iv_of(ByteView message) {
  Lane lane{message, nullptr, 0};
  work_out_ivs({&lane, 1});
  return std::bit_cast<Iv>(lane.iv);
}

Bytes AesSiv::seal(ByteView message) {
  Buffer sealed(overhead + message.size());
  Lane lane{message, sealed.data() + overhead, 0};
  work_out_ivs({&lane, 1});
  apply_keystreams({&lane, 1});
  std::memcpy(sealed.data(), &lane.iv, overhead);
  return Bytes(std::move(sealed));
}

bool AesSiv::open(std::span<const Bytes> sealed, Buffer& out) {
  size_t total = 0;
  for (const Bytes& each : sealed) {
    if (each.size() < overhead) return false;
    total += each.size() - overhead;
  }
  uint8_t* next = out.extend(total);
  Block difference = 0;
  std::array<Lane, most_lanes> all;
  for (size_t first = 0; first < sealed.size(); first += most_lanes) {
    const std::span lanes(all.data(), std::min(most_lanes, sealed.size() - first));
    for (size_t index = 0; index < lanes.size(); ++index) {
      const ByteView each = sealed[first + index].view();
      lanes[index] = {each.subspan(overhead), next, read_block(each.data())};
      next += each.size() - overhead;
    }
    apply_keystreams(lanes);
    for (Lane& lane : lanes) lane.in = {lane.out, lane.in.size()};
    work_out_ivs(lanes);
    for (size_t index = 0; index < lanes.size(); ++index)
      difference |= lanes[index].iv ^ read_block(sealed[first + index].data());
  }
  return difference == 0;
}

}  // namespace sherd
