// What a node holds for one key of the partitioned keyspace: what every node agrees on, and its own shares.
#pragma once

#include "protocol/partition/docket.hpp"

namespace sherd::partition {

struct Key {
  TenantId tenant;
  Tag tag{};

  auto operator<=>(const Key&) const = default;
  static auto fields(auto& self) { return std::tie(self.tenant, self.tag); }
};

/// Names an entry by a hash of it. That of a dealing covers its tenant and its docket's random nonce.
using Id = std::array<uint8_t, 16>;

/// Names one polynomial among those of a key. Shares combine only if they have the same.
struct Source {
  Id id{};
  /// Of the body among the dealing's bytes, or of the element among its elements.
  uint32_t offset = 0;

  bool operator==(const Source&) const = default;
  static auto fields(auto& self) { return std::tie(self.id, self.offset); }
};

struct Body {
  Source source;
  uint32_t bytes = 0;
  /// Empty while it is lacking.
  Share share;

  bool held() const { return share.bytes.size() == bytes; }
  static auto fields(auto& self) { return std::tie(self.source, self.bytes, self.share); }
};

struct Term {
  Source source;
  std::optional<Element> share;
  static auto fields(auto& self) { return std::tie(self.source, self.share); }
};

struct Record {
  Version version;
  /// An absent record is a tombstone, with no body.
  Kind kind = Kind::absent;
  Body body;
  /// An integer is their sum. A Q2 holds each, but not always the same Q2, so they stay apart until one holds the sum.
  std::vector<Term> terms;

  bool held() const;
  /// This node's share of the integer, which is zero if there is none. Nothing while it lacks a term.
  std::optional<Element> sum() const;
  Record without_shares() const;
  /// What it counts for against the memory limit, which is the same on every node.
  size_t weight() const { return weight_of(body.bytes, terms.size()); }
  static size_t weight_of(size_t body_bytes, size_t terms);
  static auto fields(auto& self) { return std::tie(self.version, self.kind, self.body, self.terms); }
};

struct Listed {
  Key key;
  Record record;
  static auto fields(auto& self) { return std::tie(self.key, self.record); }
};

}  // namespace sherd::partition
