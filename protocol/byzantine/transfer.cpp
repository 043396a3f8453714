#include "protocol/byzantine/transfer.hpp"

namespace sherd::byzantine {
namespace {

/// Until then, the missing slots may come one by one.
constexpr int heartbeats_stuck = 5;
constexpr size_t branches_per_request = 512;
constexpr size_t bytes_per_answer = 1 * MiB;
constexpr unsigned most_doublings = 5;
/// After so many sources have failed it, what it has fetched is too old to be worth its memory.
constexpr unsigned failures_remembered = 32;
constexpr int timeouts_per_loan = 64;

size_t size_of(const Branch& branch) {
  size_t bytes = branch.fork.size() * sizeof(Digest);
  for (const Entry& entry : branch.leaf) bytes += entry.weight();
  return bytes;
}

}  // namespace

void Transfer::look() {
  const Instant now = around_.now;
  std::erase_if(loans_, [&](const auto& each) { return now >= each.second.until; });
  const bool is_behind = ledger_.executed() < ledger_.stable().slot;
  if (std::exchange(seen_executed_, ledger_.executed()) != ledger_.executed() || !is_behind) stuck_since_ = now;
  if (!is_behind) return stop();
  if (answer_by_ == never) {
    if (now >= stuck_since_ + heartbeats_stuck * around_.tuning.heartbeat) start_over();
  } else if (now >= answer_by_ || !around_.linked.contains(source_)) {
    if (++failures_ % failures_remembered == 0) {
      leaves_.clear();
      forks_.clear();
    }
    start_over();
  }
}

void Transfer::stop() {
  answer_by_ = never;
  failures_ = 0;
  fetch_.reset();
  leaves_.clear();
  forks_.clear();
}

void Transfer::start_over() {
  fetch_.reset();
  answer_by_ = never;
  source_ = around_.peer_after(source_);
  if (source_ != NodeId{}) ask({});
}

/// A source that is silent costs one timeout. Only when all have failed is it the link that is slow.
void Transfer::ask(std::vector<Route> branches) {
  answer_by_ = around_.now +
               around_.tuning.election_timeout * (1 << std::min(failures_ / around_.council.size(), most_doublings));
  around_.send(source_, WantState{++ticket_, std::move(branches)});
}

void Transfer::take(NodeId from, Manifest manifest) {
  if (from != source_ || manifest.ticket != ticket_ || fetch_ || answer_by_ == never) return;
  if (manifest.stable.slot <= ledger_.executed()) {
    answer_by_ = around_.now;
    return;
  }
  if (Snapshot::digest_of_parts(manifest.core, manifest.root) != manifest.stable.state ||
      !manifest.stable.holds(around_.council)) {
    answer_by_ = around_.now;
    return around_.accuse(from, Offence::wrong_state);
  }
  fetch_ = {std::move(manifest), ledger_.state().now().trie};
  explore({}, fetch_->manifest.root);
  ask_for_more();
}

void Transfer::explore(Route route, const Digest& digest) {
  if (digest == Digest{} || leaves_.contains(digest) || fetch_->own.at(route).digest() == digest) return;
  const auto fork = forks_.find(digest);
  if (fork == forks_.end()) return fetch_->missing.push_back({std::move(route), digest});
  route.push_back(0);
  for (const Digest& branch : fork->second) {
    explore(route, branch);
    ++route.back();
  }
}

void Transfer::ask_for_more() {
  fetch_->asked = std::min(fetch_->missing.size(), branches_per_request);
  std::vector<Route> routes;
  routes.reserve(fetch_->asked);
  for (size_t index = 0; index < fetch_->asked; ++index) routes.push_back(fetch_->missing[index].route);
  if (!routes.empty()) ask(std::move(routes));
}

void Transfer::take(NodeId from, const Branches& answer) {
  if (from != source_ || answer.ticket != ticket_ || !fetch_ || fetch_->asked == 0) return;
  size_t bytes = 0;
  bool sound = answer.branches.size() <= fetch_->asked;
  for (auto branch = answer.branches.begin(); sound && branch != answer.branches.end(); ++branch) {
    sound = keep(Missing(fetch_->missing.front()), *branch);
    if (sound) fetch_->missing.pop_front();
    bytes += size_of(*branch);
  }
  if (!sound) around_.accuse(from, Offence::wrong_state);
  // Otherwise a source could drip it out for ever.
  if (sound && (answer.branches.size() == fetch_->asked || bytes >= bytes_per_answer)) return ask_for_more();
  fetch_->asked = 0;
  answer_by_ = around_.now;
}

bool Transfer::keep(const Missing& missing, const Branch& branch) {
  if (branch.leaf.empty()) {
    if (branch.fork.size() != Trie::fan || Trie::digest_of_fork(branch.fork) != missing.digest) return false;
    forks_.emplace(missing.digest, branch.fork);
    explore(missing.route, missing.digest);
    return true;
  }
  if (!branch.fork.empty() || branch.leaf.size() > Trie::leaf_entries) return false;
  Trie leaf = Trie::leaf_of(branch.leaf);
  if (leaf.digest() != missing.digest) return false;
  leaves_.emplace(missing.digest, std::move(leaf));
  return true;
}

Trie Transfer::assemble(Route& route, const Digest& digest) const {
  if (digest == Digest{}) return {};
  if (Trie own = fetch_->own.at(route); own.digest() == digest) return own;
  if (const auto leaf = leaves_.find(digest); leaf != leaves_.end()) return leaf->second;
  std::vector<Trie> branches;
  route.push_back(0);
  for (const Digest& branch : forks_.at(digest)) {
    branches.push_back(assemble(route, branch));
    ++route.back();
  }
  route.pop_back();
  return Trie::fork_of(branches);
}

bool Transfer::finish_if_whole() {
  if (!fetch_ || !fetch_->missing.empty()) return false;
  Manifest& manifest = fetch_->manifest;
  Route route;
  Proven fetched{std::move(manifest.stable), {std::move(manifest.core), assemble(route, manifest.root)}};
  SHERD_ASSERT(fetched.snapshot.digest() == fetched.stable.state);
  ledger_.install(std::move(fetched));
  stop();
  ++completed_;
  return true;
}

void Transfer::serve(NodeId peer, const WantState& want) {
  if (!around_.has_room_for(peer) || want.branches.size() > branches_per_request) return;
  const Instant until = around_.now + timeouts_per_loan * around_.tuning.election_timeout;
  if (want.branches.empty()) {
    const std::optional<Proven>& proven = ledger_.proven();
    if (!proven) return around_.send(peer, Manifest{want.ticket});
    loans_[peer] = {proven->snapshot.trie, until};
    return around_.send(peer,
                        Manifest{want.ticket, proven->stable, proven->snapshot.core, proven->snapshot.trie.digest()});
  }
  Branches answer{want.ticket};
  if (const auto loan = loans_.find(peer); loan != loans_.end()) {
    loan->second.until = until;
    size_t bytes = 0;
    for (auto route = want.branches.begin(); route != want.branches.end() && bytes < bytes_per_answer; ++route) {
      const Trie branch = loan->second.trie.at(*route);
      if (branch.digest() == Digest{}) break;
      bytes += size_of(answer.branches.emplace_back(branch.top()));
    }
  }
  around_.send(peer, std::move(answer));
}

}  // namespace sherd::byzantine
