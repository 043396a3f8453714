// How bytes lie on disk. Everything in a data folder is a frame: a run of sectors, each of which says by itself
// whether it is intact and which write it came from. That is what tells a torn write from damage.
#pragma once

#include <optional>

#include "controlplane/log/block_device.hpp"
#include "protocol/identifiers.hpp"

namespace sherd {

/// Names one start of the node: a count of starts in the high half, and random bits in the low. The random bits keep
/// apart two starts that got the same count, because the first crashed while recording it or ran on a copy.
using RunId = Tagged<struct RunIdTag, uint64_t>;

struct Stamp {
  RunId run;
  /// In a segment, the segment's number. In the root, which of the run's revisions this is.
  uint32_t serial = 0;
  /// The sector's place in its frame, and the frame's length.
  uint16_t index = 0;
  uint16_t count = 0;
};

/// What is left of a sector beside its stamp and checksum.
inline constexpr size_t sector_payload_bytes = sector_bytes - 20;

constexpr size_t sectors_for(size_t payload) { return (payload + sector_payload_bytes - 1) / sector_payload_bytes; }

/// CRC32C, started from the folder's id and the sector's place in its file, so that a sector that is intact but
/// belongs elsewhere counts as damaged.
class SectorChecksum {
 public:
  explicit SectorChecksum(const FolderId& folder);

  void seal(uint8_t* sector, uint64_t file_offset, const Stamp& stamp) const;
  /// Nothing unless the sector is intact.
  std::optional<Stamp> verify(const uint8_t* sector, uint64_t file_offset) const;

 private:
  uint32_t compute(const uint8_t* sector, uint64_t file_offset) const;

  uint32_t seed_;
};

bool is_blank(const uint8_t* sector);

/// Spreads a payload over the sectors of one frame.
class FrameWriter {
 public:
  explicit FrameWriter(MutableBytes frame);

  void append(ByteView bytes);
  /// Appends zeros until `left` bytes of room remain.
  void pad(size_t left);
  /// Pads the rest, then stamps every sector.
  void seal(const SectorChecksum& checksum, uint64_t file_offset, RunId run, uint32_t serial);

  /// Payload bytes so far.
  size_t written() const { return written_; }

 private:
  /// The next stretch of at most `count` bytes that no stamp interrupts.
  MutableBytes take(size_t count);

  MutableBytes frame_;
  size_t capacity_;
  size_t written_ = 0;
};

/// Collects `out.size()` payload bytes from consecutive sectors, leaving out the first `skip`.
void gather_payload(ByteView sectors, size_t skip, MutableBytes out);

/// A frame that holds one byte string, such as the identity or the root.
struct Document {
  RunId run;
  uint32_t serial = 0;
  Bytes content;
};

/// The whole blocks that a document with this much content takes.
size_t document_bytes(size_t content_bytes);
BlockBuffer seal_document(const Document& document, const SectorChecksum& checksum, uint64_t file_offset);
/// Nothing if it is torn or damaged.
std::optional<Document> open_document(ByteView sectors, const SectorChecksum& checksum, uint64_t file_offset);

/// Reads no more blocks than the document has, so that a bad one after it does no harm. Blocks. Nothing if it is torn
/// or damaged; throws Error if the file cannot be read for another reason.
std::optional<Document> read_document(BlockDevice& device, const std::string& file, uint64_t offset, size_t most_bytes,
                                      const SectorChecksum& checksum);

}  // namespace sherd
