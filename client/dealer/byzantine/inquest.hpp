// The nodes' answers to one Read, and the secrets that they give. Findings count once f + 1 nodes send the same, a
// committed secret once f + 1 shares verify, and a bare one once 2f + 1 lie on one polynomial. Every answer is checked,
// however late it comes.
#pragma once

#include "client/dealer/byzantine/council_lines.hpp"
#include "client/dealer/byzantine/opener.hpp"
#include "client/dealer/inquiries.hpp"
#include "sharing/verifiable/decoding.hpp"

namespace sherd::dealer {

class Inquest {
 public:
  /// They outlive it.
  struct Tools {
    const byzantine::Council& council;
    CouncilLines& lines;
    Opener& opener;
    verifiable::Decoder& decoder;
  };

  Inquest(const Tools& tools, size_t lookups, size_t sums) : tools_(tools), lookups_(lookups), sums_(sums) {}

  /// Only a node's first answer counts. `bytes` is what its frame takes.
  void hear(NodeId from, std::optional<byzantine::Reading> reading, size_t bytes);
  NodeSet heard() const { return heard_; }
  size_t held_bytes() const;
  /// Null until they are agreed.
  const byzantine::Findings* findings() const { return findings_ ? &*findings_ : nullptr; }
  /// Of the smallest answer that has them.
  size_t answer_bytes() const;

  /// Whether open() has anything new to work on.
  bool has_news() const { return findings_ && news_; }
  /// The commitments that open() would have to verify shares against, for want of 2f + 1 answers.
  size_t verifications() const;
  void open();
  const Figures& figures() const { return figures_; }
  bool knows(const Questionnaire::Part& part) const;

 private:
  struct Testimony {
    NodeId node;
    byzantine::Digest findings{};
    byzantine::Portion portion;
    size_t bytes = 0;
  };
  /// What is known of a bare secret. One that is hopeless was not dealt on any polynomial.
  template <typename Secret>
  struct Bare {
    std::optional<Secret> secret;
    bool hopeless = false;
    bool known() const { return secret || hopeless; }
  };

  bool adopt(const Bytes& encoded);
  bool is_plausible(const byzantine::Portion& portion) const;
  void weed();
  template <typename Secret, typename Piece>
  void note(Bare<Secret>& bare, std::optional<verifiable::Decoded<Secret>> decoded,
            const std::vector<verifiable::From<Piece>>& shares);
  void open_bodies();
  void open_elements();
  void open_committed(bool keys);
  bool find(const byzantine::Sighting& sighting, Finding& finding) const;
  bool find(const byzantine::Amount& amount, std::optional<Element>& integer) const;

  const Tools& tools_;
  size_t lookups_;
  size_t sums_;
  NodeSet heard_;
  /// In the order of their nodes. Once the findings are agreed, only those that go with them.
  std::vector<Testimony> testimonies_;
  bool news_ = false;
  std::optional<byzantine::Findings> findings_;
  byzantine::Digest agreed_{};
  /// Each has sent a share that does not verify, so no more time is spent on its shares.
  NodeSet forgers_;

  // One for each place.
  std::vector<uint32_t> body_sizes_;
  std::vector<Bare<Plaintext>> bodies_;
  std::vector<Bare<Element>> elements_;
  std::vector<Opener::Values> keys_;
  std::vector<Opener::Values> integers_;

  Figures figures_;
  std::vector<bool> known_findings_;
  std::vector<bool> known_totals_;
};

}  // namespace sherd::dealer
