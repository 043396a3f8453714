// A next era's voter adds up the helpers' sub-shares of one move, and stores the sums as its first checkpoint. It uses
// them only if that move is activated.
#pragma once

#include "controlplane/partition/shelves.hpp"
#include "controlplane/scribe.hpp"
#include "protocol/partition/peer_messages.hpp"

namespace sherd::partition {

class Landing {
 public:
  /// Of that message's move.
  Landing(const Subshares& first, uint64_t salt);

  const Era& era() const { return era_; }
  const FolderId& leader() const { return leader_; }
  Scribe& scribe() const { return *scribe_; }

  /// False if it is malformed.
  [[nodiscard]] bool take(Subshares subshares);
  /// True once, when all of it is durable.
  bool has_just_landed();

  std::unique_ptr<Scribe> take_scribe() { return std::move(scribe_); }
  /// Hollow, unless it has had everything.
  Holder take_holder();

 private:
  struct Sum {
    Version version;
    NodeSet helpers;
    Buffer body;
    Element element;
  };

  bool add(NodeId helper, const Listed& listed, std::vector<Listed>& finished);

  Era era_;
  FolderId leader_;
  size_t helpers_;
  /// In the source of every body and term. A version of a key has only one of each.
  Id stop_;
  std::unique_ptr<Scribe> scribe_ = std::make_unique<Scribe>(partitioned_log);
  Catalog catalog_;
  std::map<Key, Sum> sums_;
  std::map<NodeId, uint64_t> next_parts_;
  NodeSet finished_;
  std::optional<Core> core_;
  uint64_t end_mark_ = 0;
};

}  // namespace sherd::partition
