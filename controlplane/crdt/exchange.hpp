// The stage that is a node's replica of the CRDTs. It needs no quorum, and nothing of the two logs but news of
// charters.
//
// It sleeps, with no file and no connection, until a dealer or a peer first calls. Its journal outlasts epochs. A node
// that is removed takes no more updates, and hands what it has, and its rights, to the members.
#pragma once

#include <functional>

#include "controlplane/epochs/archive.hpp"
#include "controlplane/line.hpp"
#include "protocol/partition/dealer_messages.hpp"
#include "protocol/tuning.hpp"

namespace sherd::crdt {

class Store;

inline constexpr LogId crdt_log{4};
inline constexpr const char* shelf_prefix = "crdt.";

class Exchange final : public Stage {
 public:
  struct Wiring {
    ControlNetwork& network;
    Archive& archive;
    Randomness& randomness;
    std::function<int64_t()> unix_milliseconds;
    /// Records that the folder is an older copy, and stops the node.
    std::function<void(std::string reason)> condemn;
  };

  /// `listed` is the cluster as this node's configuration has it, and `self` its place there. The journal is compacted
  /// once it is `slack` longer than twice the cells.
  Exchange(Charter listed, NodeId self, const Tuning& tuning, size_t slack, Wiring wiring);
  ~Exchange() override;
  /// At start, once the folder is known to be this node's. Blocks, and throws Error.
  void resume();

  /// The latest activated charter that the node has heard of, and the fences that are committed.
  void observe(const Charter& charter, const std::vector<std::string>& fences);
  /// Whether a connection that begins so is for this stage.
  bool wants(const partition::Greeting& greeting) const;
  void take(Line line, const partition::Greeting& greeting, Instant now);

  bool poll(Instant now) override;
  Instant deadline() const override;

  bool wants_rearranging() const;
  /// Blocks for a few syncs. Throws Error if the disk fails.
  void rearrange();
  /// For shutdown: hands the disk writer what still waits.
  void finish();

  /// Whether it has been removed, and may have updates or rights that no member has. None takes those of a fenced node.
  bool has_more_to_hand_over() const;
  /// None while it sleeps.
  std::vector<Counter> counters() const;
  /// Null while it sleeps.
  const Store* store() const;

 private:
  struct Awake;

  const sherd::Member* own_place() const;
  bool is_removed() const;
  std::string objection() const;
  void wake(std::unique_ptr<Store> store);
  bool hand_over_rights();

  Charter listed_;
  NodeId self_;
  FolderId folder_;
  const Tuning& tuning_;
  size_t slack_;
  Wiring wiring_;
  Instant now_;
  std::optional<Charter> known_;
  std::vector<std::string> fences_;
  std::unique_ptr<Awake> awake_;
  bool condemned_ = false;
  /// After a full disk, when the folder may next be tried.
  Instant rearrange_at_;
};

}  // namespace sherd::crdt
