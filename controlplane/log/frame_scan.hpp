// The first half of recovery: reads segments, and sorts their sectors into the frames that they belong to.
#pragma once

#include <functional>
#include <vector>

#include "controlplane/log/sector.hpp"
#include "controlplane/log/segment.hpp"

namespace sherd {

/// Reads the first `bytes` of a segment, and shows each sector to `visit` in order: null if it cannot be read.
/// Blocks. Throws Error on a failure that is not the medium's.
void scan_segment(BlockDevice& device, uint32_t segment, size_t bytes,
                  const std::function<void(const uint8_t* sector, LogPosition at)>& visit);

/// What has been found of one frame.
class FoundFrame {
 public:
  void begin(LogPosition start, const Stamp& stamp);
  bool includes(LogPosition start, const Stamp& stamp) const;
  void add(const uint8_t* sector, const Stamp& stamp);

  RunId run() const { return run_; }
  LogPosition start() const { return start_; }
  LogPosition end() const { return start_ + found_.size() * sector_bytes; }
  size_t payload_bytes() const { return payload_.size(); }
  size_t missing_sectors() const { return missing_; }

  /// That stretch of the payload. Nothing unless all of it was found.
  std::optional<ByteView> part(size_t offset, size_t bytes) const;
  /// The payload up to the first missing sector.
  ByteView front() const;

 private:
  RunId run_;
  LogPosition start_;
  std::vector<bool> found_;
  size_t missing_ = 0;
  Buffer payload_;
};

}  // namespace sherd
