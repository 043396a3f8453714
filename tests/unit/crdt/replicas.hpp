// Stores with journals in memory, and feeds between them that a test moves by hand.
#pragma once

#include <deque>

#include "protocol/crdt/clerk.hpp"
#include "protocol/crdt/feed.hpp"

namespace sherd::crdt::test {

inline constexpr TenantId tenant{1};

Bytes bytes(std::string_view text);

class Replica {
 public:
  /// The members are named "1" to "4", after their folders.
  explicit Replica(uint8_t number);

  Store& store() const { return *store_; }
  Answer call(const Call& call, TenantId as = tenant);
  Status update(Verb verb, uint8_t object, std::string_view value) {
    return call({verb, {object}, bytes(value)}).status;
  }
  Status add(Verb verb, uint8_t object, int64_t amount);
  /// Under the guard that `rights` gives now. With a receiver it is a transfer.
  Status spend(uint8_t object, int64_t amount, const std::string& receiver = "");
  /// Sorted.
  std::vector<std::string> read(Verb verb, uint8_t object, TenantId as = tenant);
  int64_t number(Verb verb, uint8_t object, const std::string& node = "");

  std::vector<Note> notes() const;
  /// From those notes, of which `lost` cannot be read. They become its journal.
  void restart(const std::vector<Note>& notes, std::optional<size_t> lost = {});
  void checkpoint();

  Journal journal;
  Circumstances circumstances;

 private:
  Actor fresh_actor();

  uint64_t actors_;
  std::unique_ptr<Store> store_ = std::make_unique<Store>();
};

/// One connection, in one direction. A restart of either end needs a new one.
class Link {
 public:
  Link(Replica& from, Replica& to);

  void report();
  /// Puts the next message on its way, if there is one.
  bool send();
  bool deliver();
  /// Until nothing is left to send. Says how many cells that took.
  size_t drain();
  const Feed& feed() const { return feed_; }

 private:
  Replica* to_;
  Feed feed_;
  std::deque<Bytes> on_the_way_;
  size_t cells_ = 0;
};

/// Merges one cell as a delta of another actor's would bring it.
void pass_cell(const Replica& from, Replica& to, const CellKey& key);
bool same_cells(const Store& one, const Store& other);

}  // namespace sherd::crdt::test
