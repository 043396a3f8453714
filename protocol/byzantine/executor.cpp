#include "protocol/byzantine/executor.hpp"

namespace sherd::byzantine {
namespace {

constexpr int slots_per_turn = 2;
constexpr size_t most_bytes_ahead = 16 * MiB;
constexpr size_t bodies_per_fetch = 256;

}  // namespace

bool Executor::advance() {
  int count = 0;
  while (count < slots_per_turn && execute_next()) ++count;
  if (blocked_ != ledger_.executed() + 1) fetch_at_ = never;
  return count != 0;
}

bool Executor::execute_next() {
  const Slot slot = ledger_.executed() + 1;
  const Batch* batch = agreement_.decided(slot);
  if (batch == nullptr) {
    blocked_ = {};
    return false;
  }
  const std::optional<Coins> coins = coins_for(slot, *batch);
  if (!has_bodies(*batch) || !coins) return false;
  ledger_.execute({slot, *batch, *coins}, std::move(current_->own_shares));
  current_.reset();
  for (const Header& header : batch->requests) pool_.drop_spent(header.owner);
  if (batch->tidying && !batch->tidying->expired.empty()) pool_.drop_spent();
  return true;
}

/// Whether a draw is void depends on the slots before it. A coin that was known sooner could be turned down that way.
std::optional<Coins> Executor::coins_for(Slot slot, const Batch& batch) {
  if (!current_ || current_->slot != slot) {
    current_.emplace(Current{slot, Toss(around_.council, ledger_.state(), batch)});
    early_shares_.erase(early_shares_.begin(), early_shares_.lower_bound(slot));
  }
  Toss& toss = current_->toss;
  if (!toss.needs().any()) return Coins{};
  if (!current_->own_shares) {
    current_->own_shares = toss.own_shares(around_.secrets);
    around_.broadcast(*current_->own_shares);
    const bool sound = toss.take(around_.self, *current_->own_shares);
    SHERD_ASSERT(sound);
  }
  if (std::optional<Coins> told = agreement_.told_coins(slot, toss.needs())) return told;
  for (const auto& [from, shares] : std::exchange(early_shares_[slot], {})) {
    if (!toss.take(from, shares)) around_.accuse(from, Offence::wrong_coin_share);
  }
  return toss.coins();
}

void Executor::take(NodeId from, CoinShares shares) {
  if (shares.openings.size() > around_.council.witnesses()) return around_.accuse(from, Offence::wrong_coin_share);
  const Slot slot = shares.slot;
  if (slot <= ledger_.executed() || slot - ledger_.executed() > around_.council.window()) return;
  if (auto& early = early_shares_[slot]; !early.contains(from)) early[from] = std::move(shares);
}

bool Executor::has_bodies(const Batch& batch) {
  take_fetched(batch);
  if (ledger_.has_bodies(batch)) {
    blocked_ = {};
    return true;
  }
  // Most often it is on its way from the dealer.
  if (std::exchange(blocked_, ledger_.executed() + 1) != ledger_.executed() + 1) {
    fetch_at_ = around_.now + around_.tuning.heartbeat / 5;
    fetch_pause_ = {};
  }
  if (around_.now >= fetch_at_) fetch_bodies();
  return false;
}

void Executor::fetch_bodies() {
  // It stays with a peer for as long as that answers in time.
  if (fetch_pause_ != Duration{} || !around_.linked.contains(source_)) source_ = around_.peer_after(source_);
  fetch_pause_ = std::clamp(2 * fetch_pause_, around_.tuning.heartbeat, around_.tuning.election_timeout);
  fetch_at_ = around_.now + fetch_pause_;
  wanted_.clear();
  fetched_.clear();
  fetched_bytes_ = 0;
  WantBodies want;
  size_t bytes = 0;
  for (Slot slot = blocked_; const Batch* batch = agreement_.decided(slot); ++slot) {
    if (bytes >= bytes_per_batch || want.requests.size() + batch->requests.size() > bodies_per_fetch) break;
    for (const Header& header : batch->requests) {
      const Digest id = header.id();
      if (ledger_.vault().find(id) != nullptr || ledger_.state().is_spent(header) ||
          !wanted_.emplace(id, Wanted{header.body, slot == blocked_}).second)
        continue;
      want.requests.push_back(id);
      bytes += header.bytes;
    }
  }
  if (source_ != NodeId{}) around_.send(source_, std::move(want));
}

void Executor::take(NodeId from, FetchedBody fetched) {
  const auto wanted = wanted_.find(fetched.request);
  if (wanted == wanted_.end()) return;
  if (digest_of_body(fetched.body.view()) != wanted->second.body) return around_.accuse(from, Offence::wrong_state);
  const bool fits = wanted->second.is_next || fetched_bytes_ + fetched.body.size() <= most_bytes_ahead;
  wanted_.erase(wanted);
  if (!fits) return;
  fetched_bytes_ += fetched.body.size();
  fetched_.emplace(fetched.request, std::move(fetched.body));
}

/// Only now is a header sure to have been attested to. One that is spent by its slot needs no evidence, and may be made
/// up.
void Executor::take_fetched(const Batch& batch) {
  if (fetched_.empty()) return;
  for (const Header& header : batch.requests) {
    const auto body = fetched_.extract(header.id());
    if (body.empty() || ledger_.state().is_spent(header) || ledger_.vault().find(body.key()) != nullptr) continue;
    if (std::optional<Body> decoded = decode<Body>(body.mapped()))
      ledger_.deposit({{header, body.mapped()}, std::move(*decoded)});
  }
}

void Executor::serve(NodeId peer, const WantBodies& want) const {
  if (want.requests.size() > bodies_per_fetch) return;
  for (const Digest& request : want.requests) {
    const Bytes* body = around_.has_room_for(peer) ? ledger_.body(request) : nullptr;
    if (body != nullptr) around_.send(peer, FetchedBody{request, *body});
  }
}

void Executor::repeat(NodeId peer, Slot executed) const {
  if (executed > ledger_.executed()) return;
  if (current_ && current_->slot == executed + 1 && current_->own_shares) around_.send(peer, *current_->own_shares);
  for (Slot slot = executed + 1; slot - executed <= around_.council.window(); ++slot) {
    const Past* past = ledger_.past(slot);
    if (past == nullptr) break;
    around_.send(peer, past->executed);
    if (past->own_shares) around_.send(peer, *past->own_shares);
  }
}

}  // namespace sherd::byzantine
