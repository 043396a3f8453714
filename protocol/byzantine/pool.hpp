// The requests that nodes have attested to, and that are not yet spent. Only one with enough attestations may be
// ordered, or be held against a primary: then f + 1 correct nodes have its body and their shares, or for a BareWrite
// all.
#pragma once

#include <map>

#include "protocol/byzantine/surroundings.hpp"

namespace sherd::byzantine {

class Pool {
 public:
  Pool(const Council& council, const State& state) : council_(council), state_(state) {}

  enum class Trust : bool { none, own };
  /// False if it is malformed or forged. It is not verified if it brings nothing new.
  bool take(const Attestation& attestation, Trust trust = Trust::none);
  bool is_certified(const Header& header) const { return certified_.contains(header); }
  /// Adds what shows that a certified request is.
  void show(const Header& header, Evidence& evidence) const;

  /// Each session's certified request whose turn it is.
  std::vector<Header> due() const;
  /// What should follow these batches, which are ordered or proposed, and not yet executed. Sessions take turns.
  std::vector<Header> choose(std::span<const Batch* const> ahead);

  /// After each message, and not within one, whose evidence must not crowd itself out.
  void trim();
  void drop_spent(const SessionKey& owner);
  void drop_spent();

 private:
  using Backers = std::map<NodeId, std::shared_ptr<const Attestation>>;
  using Certified = std::set<Header>::const_iterator;

  size_t needed_for(const Header& header) const {
    return header.purpose == Purpose::bare_write ? council_.size() : council_.quorum();
  }
  void withdraw(NodeId signer, const Header& header);
  Certified next_session(Certified request) const;
  const Header* find(const SessionKey& owner, uint64_t sequence) const;

  const Council& council_;
  const State& state_;
  std::map<Header, Backers> backers_;
  std::set<Header> certified_;
  /// What each node has attested to most recently. Older ones are forgotten, so a liar can only crowd out its own.
  std::map<NodeId, std::deque<Header>> recent_;
  SessionKey last_served_;
};

}  // namespace sherd::byzantine
