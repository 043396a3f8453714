// The requests that a node holds, with its shares of them. One stays until it is spent as of a stable checkpoint: until
// then a peer may need its body, and this node may need its shares after a restart or a transfer of state.
#pragma once

#include <map>

#include "protocol/byzantine/notes.hpp"
#include "protocol/byzantine/snapshot.hpp"

namespace sherd::byzantine {

struct Deposited : Deposit {
  Digest id{};
  Body decoded;
  /// The journal's mark for it. Zero if it was on disk at start.
  uint64_t mark = 0;

  Deposited(Deposit deposit, Body whole) : Deposit(std::move(deposit)), id(header.id()), decoded(std::move(whole)) {}

  /// Each is empty if it has no such share.
  Bytes bare_body(uint32_t offset, uint32_t bytes) const;
  std::optional<Element> bare_element(uint32_t offset) const;
  std::optional<verifiable::Holding> holding(Use use, uint32_t offset) const;
};

class Vault {
 public:
  /// What a request counts for against its client's quota, which so bounds their number too.
  static size_t charge_for(const Header& header) { return 16 * KiB + header.bytes; }

  const Deposited* find(const Digest& id) const;
  const Deposited* find(const Source& source) const;
  const std::map<Digest, Deposited>& all() const { return deposits_; }
  size_t charged_to(const Client& client) const;
  size_t weight() const;
  /// Whether it has held a request for the agreed coin since the node started.
  bool saw_agreed_draw() const { return saw_agreed_draw_; }

  /// It replaces one that has no shares.
  const Deposited& put(Deposited deposit);
  void drop_spent(const Council& council, const Snapshot& stable);

 private:
  std::map<Digest, Deposited> deposits_;
  std::map<Client, size_t> charges_;
  bool saw_agreed_draw_ = false;
};

}  // namespace sherd::byzantine
