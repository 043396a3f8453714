// The stage that owns a data folder: the log of the node's epoch, perhaps a seed for the next, the annexes that hold
// the partitioned log and the CRDTs, and the erasing of all else.
//
// A shelf is formatted before the folder records its epoch, and never afterwards. So a node votes in an epoch from one
// shelf only, and does not start if that is gone.
#pragma once

#include <atomic>

#include "controlplane/epochs/cabinet.hpp"
#include "controlplane/epochs/tenure.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/log_store.hpp"

namespace sherd {

class Archive final : public Stage {
 public:
  struct Store {
    Store(std::unique_ptr<BlockDevice> device, Randomness& randomness, const LogSettings& settings)
        : shelf(std::move(device)), log(*shelf, rings, randomness, settings) {}

    std::unique_ptr<BlockDevice> shelf;
    LogRings rings;
    LogStore log;
  };

  Archive(BlockDevice& folder, Randomness& randomness, const LogSettings& settings);

  bool poll(Instant now) override;
  Instant deadline() const override;
  /// Whether the folder may hold shares of an epoch before its own. Any thread may ask.
  bool holds_earlier() const { return holds_earlier_; }
  bool erases_annexes() const { return erases_annexes_; }

  // The rest block, throw Error, and are only for when no stage is being polled.

  BlockDevice& folder() { return *whole_; }
  /// At start. With no charter, it is the log with which the cluster was laid out.
  void resume(const Charter* charter, bool is_member);
  Store* current() { return current_.get(); }
  /// Null unless stage() has been called since the start.
  Store* staged() { return staged_.get(); }
  /// The latest seed that the folder has begun to store.
  std::optional<ShelfName> latest_seed();

  /// In place of any other seed.
  void stage(const Charter& draft, NodeId self);
  void drop_staged();
  /// Moves on to the tenure's charter, as that member if any. After DiskFull, nothing has changed.
  void adopt(const Tenure& tenure, std::optional<NodeId> self);
  void erase_earlier();

  /// The shelf with that prefix. Given an identity, it is formatted if it has stored nothing.
  Store& open_annex(const std::string& prefix, const FolderIdentity* identity);
  /// Of those whose prefixes start with `family`.
  void close_annexes_but(const std::string& prefix, std::string_view family);
  /// One that is closed.
  void erase_annex(const std::string& prefix);
  const std::map<std::string, std::unique_ptr<Store>>& annexes() const { return annexes_; }

 private:
  std::unique_ptr<Store> open_or_format(const Charter& charter, NodeId self);
  std::unique_ptr<Store> open(const std::string& prefix, const FolderIdentity* identity);
  bool is_earlier(const std::string& file) const;
  bool erase(Instant now);
  static void close(std::unique_ptr<Store>& store);

  Cabinet cabinet_;
  Randomness& randomness_;
  LogSettings settings_;
  std::unique_ptr<BlockDevice> whole_;
  /// None while the folder is as it was laid out.
  std::optional<ShelfName> adopted_;
  std::unique_ptr<Store> current_;
  std::unique_ptr<Store> staged_;
  ShelfName staged_name_;
  std::map<std::string, std::unique_ptr<Store>> annexes_;

  std::unique_ptr<BlockDevice> eraser_;
  std::deque<FileInfo> doomed_;
  bool erasing_ = false;
  bool earlier_doomed_ = false;
  Instant erase_at_;
  std::atomic<bool> holds_earlier_ = false;
  std::atomic<bool> erases_annexes_ = false;
};

}  // namespace sherd
