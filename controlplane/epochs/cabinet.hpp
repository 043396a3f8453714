// Divides a data folder into shelves, one for each epoch's log, by the prefixes of its files' names. Each shelf is a
// block device of its own. One thread uses them all.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "controlplane/log/block_device.hpp"
#include "protocol/charter.hpp"

namespace sherd {

struct ShelfName {
  Epoch epoch;
  SeedId seed;

  static ShelfName of(const Charter& charter) { return {charter.epoch(), charter.seed}; }
  /// Nothing unless the file is on a shelf. The log with which a cluster was laid out has no prefix.
  static std::optional<ShelfName> of_file(std::string_view file);
  std::string prefix() const;

  auto operator<=>(const ShelfName&) const = default;
};

class Cabinet {
 public:
  explicit Cabinet(BlockDevice& folder) : folder_(folder) { folder.drain(); }
  Cabinet(const Cabinet&) = delete;
  Cabinet& operator=(const Cabinet&) = delete;

  /// It must not outlive the cabinet. With no prefix, it is the whole folder.
  std::unique_ptr<BlockDevice> shelf(std::string prefix);
  /// Whether one shelf, in polling, has come upon another's completion.
  bool has_undelivered() const;

 private:
  class Shelf;

  void submit_waiting();
  void deliver(DiskOperation completed);

  BlockDevice& folder_;
  std::map<uint32_t, Shelf*> shelves_;
  uint32_t shelves_made_ = 0;
  size_t pending_ = 0;
  /// What the folder has no room for yet. Each shelf's own bound applies.
  std::deque<DiskOperation> waiting_;
};

}  // namespace sherd
