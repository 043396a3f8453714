// The public header of one dealing in the partitioned log: which records it touches, how, and on what conditions.
// All else about them is in the shares, which go straight from the dealer to each holder.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/secrets.hpp"
#include "protocol/identifiers.hpp"
#include "sharing/circuit.hpp"

namespace sherd::partition {

/// Stands for a key: a keyed hash that only the tenant's dealers can compute.
using Tag = std::array<uint8_t, 16>;
/// The tag of the record that holds that hash's key. Once written, it never changes.
inline constexpr Tag tag_of_tenant_key{};

using TenantId = Tagged<struct TenantIdTag, uint64_t>;
TenantId tenant_named(std::string_view name);

/// Rises with each transaction that writes. An absent key has one too, so a condition can be on its absence.
using Version = Tagged<struct VersionTag, uint64_t>;
inline constexpr Version any_version{};

/// A session is registered by its first dealing, unless it was born before the log's horizon. So one that has expired
/// can never come back.
struct Session {
  /// A slot that its dealer knew to be applied.
  Slot born;
  uint64_t random = 0;

  auto operator<=>(const Session&) const = default;
  static auto fields(auto& self) { return std::tie(self.born, self.random); }
};

enum class Kind : uint8_t {
  absent = 0,
  string = 1,
  /// Only its body says whether it holds a string or nothing.
  veiled = 2,
  /// Its body holds the key, and its value is an Element.
  integer = 3,
};

enum class Action : uint8_t {
  /// Only the condition.
  check = 0,
  put_string = 1,
  put_veiled = 2,
  put_integer = 3,
  /// To an integer. On an absent key it is put_integer, and otherwise its body is not used.
  add = 4,
  erase = 5,
};

struct Step {
  Tag tag{};
  Action action = Action::check;
  /// The steps up to one that ends a transaction take effect together, or not at all.
  bool ends_transaction = false;
  Version expected = any_version;
  /// Its part of the shared bytes. Zero exactly for a check or an erasure.
  uint32_t body_bytes = 0;

  bool has_body() const { return action != Action::check && action != Action::erase; }
  bool has_element() const { return action == Action::put_integer || action == Action::add; }
  static auto fields(auto& self) {
    return std::tie(self.tag, self.action, self.ends_transaction, self.expected, self.body_bytes);
  }
};

/// Of one transaction. With any but the first, it has changed nothing.
enum class Result : uint8_t {
  done = 0,
  /// A version was not the one expected, or an evaluation was given up.
  conflict = 1,
  /// It adds to, or computes with, a record that is neither an integer nor absent.
  wrong_type = 2,
  out_of_memory = 3,
  /// An access rule forbids it. Only in a Byzantine cluster.
  denied = 4,
};

struct Docket {
  /// Drawn for each dealing. A resend has the same docket and the same shares.
  std::array<uint8_t, 16> nonce{};
  /// In a later epoch, the same sequence number is dealt afresh.
  Epoch epoch;
  Session session;
  /// From 1. A session's dealings take effect in this order, each once. The first has no steps.
  uint64_t sequence = 0;
  /// The dealer has the outcomes up to here, which is at most limits::open_dealings behind.
  uint64_t acknowledged = 0;
  std::vector<Step> steps;
  /// Makes it an evaluation, whose steps are one transaction with distinct tags. Each is a check or a put_integer.
  /// The inputs are the steps' records, with zero for an absent one, and then the dealer's secret arguments. The
  /// outputs go to the put_integer steps, in order.
  std::optional<Circuit> circuit;

  size_t body_bytes() const;
  /// One for each step that has one. In an evaluation: the secret arguments, and then the circuit's material.
  size_t elements() const;
  static auto fields(auto& self) {
    return std::tie(self.nonce, self.epoch, self.session, self.sequence, self.acknowledged, self.steps, self.circuit);
  }
};

/// It takes any Docket at all.
bool well_formed(const Docket& docket);

/// One holder's shares of a dealing: of the steps' bodies, end to end in GF(2^8), and of its elements.
struct Shares {
  Share bodies;
  std::vector<Element> elements;

  size_t bytes() const { return bodies.bytes.size() + elements.size() * sizeof(Element); }
  static auto fields(auto& self) { return std::tie(self.bodies, self.elements); }
};

}  // namespace sherd::partition
