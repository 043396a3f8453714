// Carries out one dealer's calls on the store. It has no key: it compares ciphertexts, keeps them and multiplies them.
//
// A bound holds because a node's rights are only ever lowered by that node, by an amount that a dealer has checked
// against them, and only if they have not been lowered since the dealer looked.
#pragma once

#include "protocol/cluster.hpp"
#include "protocol/crdt/store.hpp"
#include "sharing/paillier.hpp"

namespace sherd::crdt {

struct Circumstances {
  const Cluster& cluster;
  Holder self;
  /// For last-writer-wins alone.
  uint64_t unix_milliseconds = 0;
  size_t memory_limit = 0;
  bool disk_is_full = false;
};

class Clerk {
 public:
  Clerk(Store& store, TenantId tenant) : store_(&store), tenant_(tenant) {}

  /// For the calls that follow.
  void use_modulus(const Bytes& modulus);
  Answer carry_out(const Call& call, const Circumstances& now);

  /// For a node that leaves: gives all its rights to that counter to another. It uses the tenant's own modulus.
  void hand_over(const Tag& tag, Holder from, Holder to);

 private:
  CellKey key_of(const Tag& tag, Type type, uint8_t part = 0) const { return {tenant_, tag, type, part}; }
  CellKey key_of_member(const Call& call) const;
  /// An object that two nodes made at once, as different types, is of both.
  bool is(const Tag& tag, Type type) const;
  bool exists(const Tag& tag) const;
  Status room_for(const CellKey& key, size_t bytes, size_t freed, const Circumstances& now) const;

  Status set(const Call& call, const Circumstances& now);
  Status multi_set(const Call& call, const Circumstances& now);
  Status add_member(const Call& call, const Circumstances& now);
  Status remove_member(const Call& call);
  std::vector<Dot> dots_of_member(const Call& call) const;
  Answer values_of(const Tag& tag, Type type) const;

  // In clerk_counters.cpp.
  Answer create_bound(const Call& call, const Circumstances& now);
  Status credit(const Call& call, const Circumstances& now);
  Answer sum(const Call& call, const Circumstances& now);
  bool has_right_modulus() const;
  Row own_row(const Cell* cell) const;
  bool add_to(Row& row, Holder holder, const Bytes& amount);
  /// Of one holder's credits, or of all. Empty if there are none, and nothing if one is no ciphertext.
  std::optional<Bytes> total(const Cell& cell, std::optional<Holder> holder);

  Store* store_;
  TenantId tenant_;
  Bytes modulus_;
  std::unique_ptr<PaillierModulus> arithmetic_;
};

}  // namespace sherd::crdt
