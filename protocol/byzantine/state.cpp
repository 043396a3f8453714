// Sessions, the order of execution, and the indices. Records are changed in state_writes.cpp.
#include "protocol/byzantine/state.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd::byzantine {
namespace {

/// Deposits stay in memory until a checkpoint, so large ones bring it forward.
constexpr size_t bytes_between_checkpoints = 32 * MiB;

Result done_if(bool allowed) { return allowed ? Result::done : Result::denied; }

bool may(uint8_t rights, const Read& read) {
  const auto is_tag_key = [](const Lookup& lookup) { return lookup.tag == partition::tag_of_tenant_key; };
  return (rights & may_read) != 0 ||
         (rights != 0 && read.sums.empty() && std::ranges::all_of(read.lookups, is_tag_key));
}

Verdict drawn(Purpose purpose, uint8_t rights, const Digest& coin, size_t index) {
  if ((rights & may_draw) == 0) return {purpose, {Result::denied}};
  Buffer value(sizeof(Digest));
  verifiable::expand(coin, "request", index, value.span());
  return {purpose, {Result::done}, Bytes(std::move(value))};
}

template <typename T>
void set_member(std::set<T>& set, const T& member, bool is_in) {
  if (is_in) {
    set.insert(member);
  } else {
    set.erase(member);
  }
}

}  // namespace

State::State(const Council& council, Snapshot snapshot) : council_(&council), now_(std::move(snapshot)) {
  for (Trie::Cursor cursor(now_.trie); const Entry* entry = cursor.next();) count(*entry, Count::in);
}

bool State::has_contributions(size_t beyond) const {
  return std::ranges::count_if(core().contributions, [&](const Contributions& each) {
           return each.ready.size() > beyond;
         }) >= council_->witnesses();
}

bool State::admits(const Header& header) const {
  return is_in_turn(header) && (header.purpose != Purpose::agreed_draw || has_contributions());
}

bool State::is_in_turn(const Header& header) const {
  const SessionKey& owner = header.owner;
  if (next_of(owner) != header.sequence) return false;
  if (header.purpose == Purpose::contribution)
    return core().contributions[council_->find(owner.client.name).value - 1U].ready.size() < contributions_ready;
  if (header.purpose != Purpose::begin) return true;
  // An administrator must always be able to shut a tenant out.
  const bool has_room = sessions_.size() < limits::dealer_sessions || owner.client.role == Client::Role::administrator;
  return owner.session.born <= core().executed && sessions_of(owner.client) < limits::client_sessions && has_room;
}

size_t State::sessions_of(const Client& client) const {
  size_t count = 0;
  for (auto each = sessions_.lower_bound({client}); each != sessions_.end() && each->client == client; ++each) ++count;
  return count;
}

CoinNeeds State::needs_of(const Batch& batch) const {
  const auto has = [&](Purpose purpose) { return std::ranges::count(batch.requests, purpose, &Header::purpose) != 0; };
  CoinNeeds needs{has(Purpose::threshold_draw)};
  if (!has(Purpose::agreed_draw) || !has_contributions()) return needs;
  std::vector<const Contributions*> nodes;
  for (const Contributions& each : core().contributions) nodes.push_back(&each);
  std::ranges::stable_sort(nodes, std::greater(), [](const Contributions* each) { return each->ready.size(); });
  nodes.resize(council_->witnesses());
  for (const Contributions* each : nodes) needs.contributions.push_back(each->ready.front());
  return needs;
}

bool State::execute(const Batch& batch, const Vault& vault, const Coins& coins, Audience* audience) {
  Core& core = now_.core;
  const CoinNeeds needs = needs_of(batch);
  SHERD_ASSERT(needs.are_met_by(coins));
  use_up(needs.contributions);
  for (size_t index = 0; index < batch.requests.size(); ++index) {
    const Header& header = batch.requests[index];
    if (!is_in_turn(header) || (header.purpose == Purpose::agreed_draw && !coins.agreed)) continue;
    const Deposited* request = vault.find(header.id());
    SHERD_ASSERT(request != nullptr);
    core.recent_bytes += Vault::charge_for(header);
    Verdict verdict = carry_out(*request, coins, index);
    record_verdict(*request, verdict);
    if (audience == nullptr || !audience->attends(header.owner)) continue;
    std::optional<Reading> reading;
    if (const auto* read = std::get_if<Read>(&request->decoded.operation); read && verdict.results[0] == Result::done)
      reading = now_.read(*council_, partition::tenant_named(request->decoded.keyspace), *read);
    audience->conclude(header.owner, {header.owner.session, header.sequence, std::move(verdict), std::move(reading)});
  }
  if (batch.tidying) tidy(*batch.tidying, audience);
  const bool due = (++core.executed).value % council_->constitution().checkpoint_slots == 0 ||
                   core.recent_bytes >= bytes_between_checkpoints;
  if (due) core.recent_bytes = 0;
  return due;
}

/// They are opened, so they never serve again, even if every draw of the batch is void.
void State::use_up(const std::vector<SharingId>& contributions) {
  for (const SharingId id : contributions) {
    for (Contributions& each : now_.core.contributions) std::erase(each.ready, id);
    change_users(id, -1);
  }
}

Verdict State::carry_out(const Deposited& request, const Coins& coins, size_t index) {
  const Client& client = request.header.owner.client;
  const Purpose purpose = request.header.purpose;
  const uint8_t rights = rights_of(core().policy, client, request.decoded.keyspace);
  const KeyspaceId keyspace = partition::tenant_named(request.decoded.keyspace);
  return std::visit(
      Overloaded{
          [&](const Begin&) { return Verdict{purpose, {Result::done}}; },
          [&](const Write& each) { return Verdict{purpose, write({request, keyspace, &each}, each.steps, rights)}; },
          [&](const BareWrite& each) { return Verdict{purpose, write({request, keyspace}, each.steps, rights)}; },
          [&](const Read& read) { return Verdict{purpose, {done_if(may(rights, read))}}; },
          [&](const ThresholdDraw&) { return drawn(purpose, rights, *coins.threshold, index); },
          [&](const AgreedDraw&) { return drawn(purpose, rights, *coins.agreed, index); },
          [&](const Contribution& contribution) {
            Contributions& own = now_.core.contributions[council_->find(client.name).value - 1U];
            own.last = request.header.sequence;
            own.ready.push_back(make_sharing({Use::contribution,
                                              {contribution.commitment},
                                              Source::of(request.id, 0),
                                              1,
                                              {},
                                              request.holding(Use::contribution, 0)}));
            return Verdict{purpose, {Result::done}};
          },
          [&](const Decree& each) { return decree(client, each); },
      },
      request.decoded.operation);
}

Verdict State::decree(const Client& client, const Decree& decree) {
  if (client.role != Client::Role::administrator) return {Purpose::decree, {Result::denied}};
  Policy& policy = now_.core.policy;
  const bool fits = !decree.rule || set_rule(policy, *decree.rule);
  if (fits) policy.memory_limit = decree.memory_limit.value_or(policy.memory_limit);
  return {Purpose::decree, {fits ? Result::done : Result::out_of_memory}, encode(policy)};
}

void State::record_verdict(const Deposited& request, const Verdict& verdict) {
  const Header& header = request.header;
  if (header.purpose == Purpose::contribution) return;
  const Path path = path_of(header.owner);
  if (header.purpose == Purpose::begin) put({path, SessionState{header.owner}});
  Entry& entry = now_.trie.edit(path);
  weight_of_sessions_ -= entry.weight();
  auto& session = std::get<SessionState>(entry.holding);
  session.last = header.sequence;
  session.verdicts.push_back(verdict);
  const uint64_t unheard = header.sequence - request.decoded.acknowledged;
  if (session.verdicts.size() > unheard)
    session.verdicts.erase(session.verdicts.begin(), session.verdicts.end() - static_cast<ptrdiff_t>(unheard));
  weight_of_sessions_ += entry.weight();
}

void State::count(const Entry& entry, Count way) {
  const bool in = way == Count::in;
  const auto move = [in](size_t& total, size_t by) { total = in ? total + by : total - by; };
  move(entry.session() != nullptr ? weight_of_sessions_ : weight_, entry.weight());
  if (const Record* record = entry.record()) {
    move(records_, record->kind != Kind::absent ? 1 : 0);
    move(lost_, (record->body.size() != record->body_bytes ? 1 : 0) +
                    static_cast<size_t>(
                        std::ranges::count_if(record->bare, [](const BareTerm& term) { return !term.share; })));
    if (record->committed.size() > 1) set_member(loose_committed_, entry.path, in);
    if (record->bare.size() <= council_->kept_bare_terms()) return;
    move(spare_bare_terms_, record->bare.size() - council_->kept_bare_terms());
    if (in) note_loose_bare(entry.path);
  } else if (const Sharing* sharing = entry.sharing()) {
    if (sharing->share || sharing->use == Use::contribution) return;
    set_member(lacking_, sharing_at(entry.path), in);
    if (sharing->use != Use::integer) return;
    in ? lacking_terms_.insert(sharing->version) : lacking_terms_.erase(lacking_terms_.find(sharing->version));
  } else {
    set_member(sessions_, entry.session()->key, in);
  }
}

/// The entry has at most one term, so it is in no index that the one before it could take it out of.
void State::put(Entry entry) {
  count(entry, Count::in);
  if (const std::shared_ptr<const Entry> gone = now_.trie.put(std::move(entry))) release_sharings_of(*gone);
}

void State::remove(const Path& path) {
  if (const std::shared_ptr<const Entry> gone = now_.trie.erase(path)) release_sharings_of(*gone);
}

void State::release_sharings_of(const Entry& gone) {
  count(gone, Count::out);
  const Record* record = gone.record();
  if (record == nullptr) return;
  if (record->key != SharingId{}) change_users(record->key, -1);
  for (const CommittedTerm& term : record->committed) change_users(term.sharing, -1);
}

SharingId State::make_sharing(Sharing sharing) {
  // Slices would keep the whole request in memory.
  for (Commitment& mask : sharing.transcript.masks) mask.bytes = Bytes::copy_of(mask.bytes.view());
  Bytes& commitment = sharing.transcript.commitment.bytes;
  commitment = Bytes::copy_of(commitment.view());
  put({path_of(++now_.core.last_sharing), Boxed(std::move(sharing))});
  return now_.core.last_sharing;
}

void State::change_users(SharingId id, int by) {
  const Path path = path_of(id);
  Sharing& sharing = *std::get<Boxed<Sharing>>(now_.trie.edit(path).holding);
  sharing.users += static_cast<uint32_t>(by);
  if (sharing.users == 0) remove(path);
}

bool State::mend(SharingId id, verifiable::Holding share) {
  if (!lacking_.contains(id)) return false;
  const Entry& entry = *now_.trie.find(path_of(id));
  count(entry, Count::out);
  entry.sharing()->share = std::move(share);
  count(entry, Count::in);
  return true;
}

Version State::committed_through() const {
  return lacking_terms_.empty() ? core().latest : *lacking_terms_.begin() - 1;
}

}  // namespace sherd::byzantine
