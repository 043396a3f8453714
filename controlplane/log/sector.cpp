#include "controlplane/log/sector.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#include "base/codec.hpp"

namespace sherd {
namespace {

constexpr size_t run_at = sector_payload_bytes;
constexpr size_t serial_at = run_at + sizeof(uint64_t);
constexpr size_t index_at = serial_at + sizeof(uint32_t);
constexpr size_t count_at = index_at + sizeof(uint16_t);
constexpr size_t checksum_at = count_at + sizeof(uint16_t);
static_assert(checksum_at + sizeof(uint32_t) == sector_bytes);

uint32_t crc32c(ByteView bytes, uint32_t state) {
  // ISA-L only reads the buffer.
  return crc32_iscsi(const_cast<uint8_t*>(bytes.data()), static_cast<int>(bytes.size()), state);
}

}  // namespace

SectorChecksum::SectorChecksum(const FolderId& folder) : seed_(crc32c(folder, ~uint32_t{0})) {}

uint32_t SectorChecksum::compute(const uint8_t* sector, uint64_t file_offset) const {
  return ~crc32c({sector, checksum_at}, seed_ ^ static_cast<uint32_t>(file_offset / sector_bytes));
}

void SectorChecksum::seal(uint8_t* sector, uint64_t file_offset, const Stamp& stamp) const {
  store(sector + run_at, stamp.run.value);
  store(sector + serial_at, stamp.serial);
  store(sector + index_at, stamp.index);
  store(sector + count_at, stamp.count);
  store(sector + checksum_at, compute(sector, file_offset));
}

std::optional<Stamp> SectorChecksum::verify(const uint8_t* sector, uint64_t file_offset) const {
  const Stamp stamp{RunId(load<uint64_t>(sector + run_at)), load<uint32_t>(sector + serial_at),
                    load<uint16_t>(sector + index_at), load<uint16_t>(sector + count_at)};
  if (stamp.index >= stamp.count) return std::nullopt;
  if (load<uint32_t>(sector + checksum_at) != compute(sector, file_offset)) return std::nullopt;
  return stamp;
}

bool is_blank(const uint8_t* sector) {
  static constexpr std::array<uint8_t, sector_bytes> blank{};
  return std::memcmp(sector, blank.data(), sector_bytes) == 0;
}

FrameWriter::FrameWriter(MutableBytes frame)
    : frame_(frame), capacity_(frame.size() / sector_bytes * sector_payload_bytes) {
  SHERD_ASSERT(frame.size() % sector_bytes == 0 && frame.size() / sector_bytes <= UINT16_MAX);
}

MutableBytes FrameWriter::take(size_t count) {
  const size_t within = written_ % sector_payload_bytes;
  const MutableBytes stretch = frame_.subspan(written_ / sector_payload_bytes * sector_bytes + within,
                                              std::min(count, sector_payload_bytes - within));
  written_ += stretch.size();
  return stretch;
}

void FrameWriter::append(ByteView bytes) {
  SHERD_ASSERT(bytes.size() <= capacity_ - written_);
  while (!bytes.empty()) {
    const MutableBytes stretch = take(bytes.size());
    // Given a known bound, GCC expands memcpy to `rep movs`, which is several times slower at this size.
    std::memmove(stretch.data(), bytes.data(), stretch.size());
    bytes = bytes.subspan(stretch.size());
  }
}

void FrameWriter::pad(size_t left) {
  SHERD_ASSERT(left <= capacity_ - written_);
  while (written_ < capacity_ - left) std::ranges::fill(take(capacity_ - left - written_), uint8_t{0});
}

void FrameWriter::seal(const SectorChecksum& checksum, uint64_t file_offset, RunId run, uint32_t serial) {
  pad(0);
  Stamp stamp{run, serial, 0, static_cast<uint16_t>(frame_.size() / sector_bytes)};
  for (size_t at = 0; at < frame_.size(); at += sector_bytes, ++stamp.index) {
    checksum.seal(&frame_[at], file_offset + at, stamp);
  }
}

void gather_payload(ByteView sectors, size_t skip, MutableBytes out) {
  SHERD_ASSERT(sectors_for(skip + out.size()) * sector_bytes <= sectors.size());
  while (!out.empty()) {
    const size_t within = skip % sector_payload_bytes;
    const size_t count = std::min(out.size(), sector_payload_bytes - within);
    std::memmove(out.data(), &sectors[skip / sector_payload_bytes * sector_bytes + within], count);
    out = out.subspan(count);
    skip += count;
  }
}

size_t document_bytes(size_t content_bytes) {
  return round_up_to_block(sectors_for(sizeof(uint32_t) + content_bytes) * sector_bytes);
}

BlockBuffer seal_document(const Document& document, const SectorChecksum& checksum, uint64_t file_offset) {
  const Bytes payload = encode(document.content);
  BlockBuffer blocks = BlockBuffer::zeros(document_bytes(document.content.size()));
  // The frame leaves out the padding, so a document that fits one sector cannot tear.
  FrameWriter writer(blocks.span().first(sectors_for(payload.size()) * sector_bytes));
  writer.append(payload.view());
  writer.seal(checksum, file_offset, document.run, document.serial);
  return blocks;
}

std::optional<Document> open_document(ByteView sectors, const SectorChecksum& checksum, uint64_t file_offset) {
  if (sectors.size() < sector_bytes) return std::nullopt;
  const std::optional<Stamp> first = checksum.verify(sectors.data(), file_offset);
  if (!first || first->count > sectors.size() / sector_bytes) return std::nullopt;
  for (size_t index = 0; index < first->count; ++index) {
    const size_t at = index * sector_bytes;
    const std::optional<Stamp> stamp = checksum.verify(&sectors[at], file_offset + at);
    if (!stamp || stamp->run != first->run || stamp->serial != first->serial || stamp->index != index) {
      return std::nullopt;
    }
  }
  Buffer payload(first->count * sector_payload_bytes);
  gather_payload(sectors, 0, payload.span());
  Reader reader(payload.view());
  Document document{first->run, first->serial, reader.read<Bytes>()};
  if (!reader.ok()) return std::nullopt;
  return document;
}

std::optional<Document> read_document(BlockDevice& device, const std::string& file, uint64_t offset, size_t most_bytes,
                                      const SectorChecksum& checksum) {
  for (size_t bytes = block_bytes; bytes <= most_bytes;) {
    const DiskOperation read = device.attempt(DiskOperation::read(file, offset, BlockBuffer(bytes)));
    if (read.hit_damage()) break;
    device.require_success(read);
    const std::optional<Stamp> first = checksum.verify(read.buffer.data(), offset);
    if (!first) break;
    if (first->count * sector_bytes <= bytes) return open_document(read.buffer.view(), checksum, offset);
    bytes = round_up_to_block(first->count * sector_bytes);
  }
  return std::nullopt;
}

}  // namespace sherd
