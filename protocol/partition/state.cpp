#include "protocol/partition/state.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd::partition {
namespace {

/// Past this, additions wait for a fold.
constexpr size_t most_terms = 4096;
/// With these, no tenant can use up the sessions, or make the core too large to send.
constexpr size_t most_sessions_of_a_tenant = limits::dealer_sessions / 10;
constexpr size_t most_evaluations = 64;

const Deposit* find(const Deposits& deposits, const Id& id) {
  const auto found = deposits.find(id);
  return found == deposits.end() ? nullptr : &found->second;
}

Term term_of(const Id& id, const Deposit* deposit, uint32_t offset) {
  return {{id, offset}, deposit != nullptr ? deposit->element(offset) : std::nullopt};
}

}  // namespace

Settled Settled::of(uint64_t sequence, const std::vector<Result>& results) {
  Settled settled{sequence, static_cast<uint32_t>(results.size()), std::vector<uint8_t>((results.size() + 3) / 4)};
  for (size_t index = 0; index < results.size(); ++index)
    settled.packed[index / 4] |= static_cast<uint8_t>(static_cast<unsigned>(results[index]) << (index % 4 * 2));
  return settled;
}

std::vector<Result> Settled::results() const {
  std::vector<Result> all(std::min<size_t>(count, packed.size() * 4));
  for (size_t index = 0; index < all.size(); ++index)
    all[index] = static_cast<Result>(packed[index / 4] >> (index % 4 * 2) & 3);
  return all;
}

State::State(Core core, Catalog catalog) : core_(std::move(core)), catalog_(std::move(catalog)) {
  for (const Evaluation& evaluation : core_.evaluations) {
    for (const Step& step : evaluation.docket.steps) locked_.insert({evaluation.origin.owner.tenant, step.tag});
  }
}

const SessionState* State::session(const SessionKey& key) const {
  const auto found = std::ranges::lower_bound(core_.sessions, key, {}, &SessionState::key);
  return found != core_.sessions.end() && found->key == key ? &*found : nullptr;
}

Version State::version_of(const Key& key) const {
  const Record* record = catalog_.find(key);
  return record != nullptr ? record->version : core_.of_absence;
}

bool State::is_spent(const Origin& origin) const {
  if (origin.is_fold()) return origin.sequence < core_.fold_generation;
  const SessionState* known = session(origin.owner);
  return known != nullptr ? origin.sequence <= known->last : origin.owner.session.born < core_.horizon;
}

bool State::defers(TenantId tenant, const Docket& docket) const {
  const SessionKey owner{tenant, docket.session};
  if (core_.stopped) return true;
  if (session(owner) == nullptr) {
    const auto own =
        std::ranges::equal_range(core_.sessions, tenant, {}, [](const SessionState& each) { return each.key.tenant; });
    return docket.session.born > core_.applied || core_.sessions.size() >= limits::dealer_sessions ||
           own.size() >= most_sessions_of_a_tenant;
  }
  if (docket.circuit && core_.evaluations.size() >= most_evaluations) return true;
  if (std::ranges::any_of(core_.evaluations, [&](const Evaluation& each) { return each.origin.owner == owner; }))
    return true;
  if (locked_.empty() && catalog_.crowded().empty()) return false;
  return std::ranges::any_of(docket.steps, [&](const Step& step) {
    const Key key{tenant, step.tag};
    const Record* record = step.action == Action::add ? catalog_.find(key) : nullptr;
    return locked_.contains(key) || (record != nullptr && record->terms.size() >= most_terms);
  });
}

std::vector<Origin> State::apply(const Entry& entry, const Deposits& deposits) {
  const Slot slot = core_.applied + 1;
  const Command command = entry.command();
  const auto stopped_for = [&](const SeedId& move) {
    return core_.stopped && core_.stopped->move == move && !core_.successor;
  };
  std::visit(Overloaded{
                 [](const NoOp&) {},
                 [&](const Barrier& barrier) {
                   core_.reign = std::max(core_.reign, barrier.ballot);
                   core_.memory_limit = barrier.memory_limit;
                   // The new leader knows nothing of folds that were under way.
                   ++core_.fold_generation;
                 },
                 [&](const Dealt& dealt) {
                   if (std::optional<Docket> docket = docket_of(command))
                     deal(entry.id, dealt.tenant, std::move(*docket), deposits);
                 },
                 [&](const Sweep& order) { sweep(order); },
                 [&](const Fold& order) { fold(entry.id, order, deposits); },
                 [&](const Opening& opening) {
                   const auto open = std::ranges::find(core_.evaluations, opening.evaluation, &Evaluation::id);
                   if (open == core_.evaluations.end() || open->opened.size() != opening.round) return;
                   const std::vector<size_t> sizes = opening_sizes(*open->docket.circuit);
                   if (opening.round < sizes.size() && sizes[opening.round] == opening.values.size())
                     open->opened.push_back(opening.values);
                 },
                 [&](const Finish& order) { finish(entry.id, order.evaluation, deposits); },
                 [&](const Abandon& order) { end_evaluation(order.evaluation, Result::conflict); },
                 [&](const Stop& stop) {
                   if (core_.stopped) return;
                   core_.stopped = {stop.move, slot};
                   while (!core_.evaluations.empty()) end_evaluation(Id(core_.evaluations.back().id), Result::conflict);
                 },
                 [&](const Activate& activate) {
                   if (stopped_for(activate.era.move)) core_.successor = activate.era;
                 },
                 [&](const Resume& resume) {
                   if (stopped_for(resume.move)) core_.stopped.reset();
                 },
             },
             command);
  core_.applied = slot;
  return std::exchange(concluded_, {});
}

void State::deal(const Id& id, TenantId tenant, Docket docket, const Deposits& deposits) {
  const Origin origin = origin_of(tenant, docket);
  const SessionState* known = session(origin.owner);
  if (is_spent(origin) || docket.sequence != (known != nullptr ? known->last : 0) + 1 || defers(tenant, docket)) return;
  auto place = std::ranges::lower_bound(core_.sessions, origin.owner, {}, &SessionState::key);
  if (known == nullptr) place = core_.sessions.insert(place, {origin.owner});
  std::erase_if(place->settled, [&](const Settled& settled) { return settled.sequence <= docket.acknowledged; });

  if (docket.circuit) {
    if (const Result result = judge(tenant, docket.steps, true); result != Result::done)
      return settle(origin, {result});
    for (const Step& step : docket.steps) locked_.insert({tenant, step.tag});
    core_.evaluations.push_back({id, origin, std::move(docket)});
    return;
  }

  std::vector<Result> results;
  Parts parts{id, find(deposits, id)};
  for (auto first = docket.steps.begin(); first != docket.steps.end();) {
    const auto end = std::ranges::find_if(first, docket.steps.end(), &Step::ends_transaction) + 1;
    const Result result = results.emplace_back(judge(tenant, {first, end}, false));
    if (result == Result::done) ++core_.latest;
    for (; first != end; ++first) {
      if (result == Result::done)
        write({tenant, first->tag}, *first, parts, term_of(id, parts.deposit, parts.element_offset));
      parts.body_offset += first->body_bytes;
      parts.element_offset += first->has_element() ? 1 : 0;
    }
  }
  settle(origin, results);
}

Result State::judge(TenantId tenant, std::span<const Step> steps, bool evaluates) const {
  size_t needed = 0;
  for (const Step& step : steps)
    needed += step.has_body() ? Record::weight_of(step.body_bytes, step.has_element() ? 1 : 0) : 0;
  const bool roomy = needed == 0 || catalog_.weight() + needed <= core_.memory_limit;

  size_t freed = 0;
  std::set<Tag> replaced;
  Result result = Result::done;
  for (const Step& step : steps) {
    const bool is_tenant_key = step.tag == tag_of_tenant_key && step.action != Action::check;
    const bool computes = evaluates || step.action == Action::add;
    if (roomy && !is_tenant_key && !computes && step.expected == any_version) continue;
    const Record* record = catalog_.find({tenant, step.tag});
    const Kind kind = record != nullptr ? record->kind : Kind::absent;
    if (step.expected != any_version && step.expected != (record != nullptr ? record->version : core_.of_absence))
      return Result::conflict;
    if (is_tenant_key && kind != Kind::absent) return Result::conflict;
    if (computes && kind != Kind::absent && kind != Kind::integer) result = Result::wrong_type;
    const bool replaces = step.action != Action::check && step.action != Action::add;
    if (roomy || record == nullptr || !replaces || !replaced.insert(step.tag).second) continue;
    freed += record->weight() - (step.action == Action::erase ? Record::weight_of(0, 0) : 0);
  }
  return result == Result::done && !roomy && needed > freed ? Result::out_of_memory : result;
}

void State::write(const Key& key, const Step& step, const Parts& parts, const Term& term) {
  if (step.action == Action::check) return;
  if (step.action == Action::erase || step.action == Action::add) {
    const Record* record = catalog_.find(key);
    const Kind kind = record != nullptr ? record->kind : Kind::absent;
    if (step.action == Action::erase && kind == Kind::absent) return;
    if (step.action == Action::add && kind == Kind::integer) return catalog_.append(key, core_.latest, term);
  }
  catalog_.change(key, [&](Record& record) {
    record.version = core_.latest;
    record.terms = std::vector<Term>();
    record.body = {};
    if (step.action == Action::erase) {
      record.kind = Kind::absent;
      return;
    }
    record.kind = step.has_element() ? Kind::integer : step.action == Action::put_veiled ? Kind::veiled : Kind::string;
    record.body = {{parts.dealing, parts.body_offset}, step.body_bytes};
    if (parts.deposit != nullptr) record.body.share = parts.deposit->body(parts.body_offset, step.body_bytes);
    if (step.has_element()) record.terms.push_back(term);
  });
}

void State::settle(const Origin& origin, const std::vector<Result>& results) {
  SessionState& owner = *std::ranges::lower_bound(core_.sessions, origin.owner, {}, &SessionState::key);
  owner.last = origin.sequence;
  owner.settled.push_back(Settled::of(origin.sequence, results));
  concluded_.push_back(origin);
}

void State::finish(const Id& id, const Id& evaluation, const Deposits& deposits) {
  const auto open = std::ranges::find(core_.evaluations, evaluation, &Evaluation::id);
  if (open == core_.evaluations.end()) return;
  ++core_.latest;
  Parts parts{evaluation, find(deposits, evaluation)};
  for (const Step& step : open->docket.steps) {
    write({open->origin.owner.tenant, step.tag}, step, parts, term_of(id, find(deposits, id), parts.element_offset));
    parts.body_offset += step.body_bytes;
    parts.element_offset += step.has_element() ? 1 : 0;
  }
  end_evaluation(evaluation, Result::done);
}

/// However it ends, its sequence number is spent, and with it the material.
void State::end_evaluation(const Id& id, Result result) {
  const auto open = std::ranges::find(core_.evaluations, id, &Evaluation::id);
  if (open == core_.evaluations.end()) return;
  for (const Step& step : open->docket.steps) locked_.erase({open->origin.owner.tenant, step.tag});
  settle(open->origin, {result});
  core_.evaluations.erase(open);
}

void State::fold(const Id& id, const Fold& fold, const Deposits& deposits) {
  if (fold.generation != core_.fold_generation) return;
  ++core_.fold_generation;
  for (uint32_t index = 0; index < fold.integers.size(); ++index) {
    const Folded& folded = fold.integers[index];
    if (!folded.fits(catalog_.find(folded.key))) continue;
    catalog_.rearrange(folded.key, [&](Record& record) {
      Term sum = term_of(id, find(deposits, id), index);
      if (!sum.share) sum.share = Record{.terms = {record.terms.begin(), record.terms.begin() + folded.count}}.sum();
      record.terms.erase(record.terms.begin() + 1, record.terms.begin() + folded.count);
      record.terms.front() = sum;
      record.terms.shrink_to_fit();
    });
  }
}

void State::sweep(const Sweep& sweep) {
  if (core_.stopped) return;
  core_.horizon = std::max(core_.horizon, sweep.horizon);
  const std::set<SessionKey> expired(sweep.expired.begin(), sweep.expired.end());
  const auto goes = [&](const SessionKey& key) { return key.session.born < core_.horizon && expired.contains(key); };
  for (size_t index = core_.evaluations.size(); index-- != 0;) {
    if (goes(core_.evaluations[index].origin.owner)) end_evaluation(Id(core_.evaluations[index].id), Result::conflict);
  }
  std::erase_if(core_.sessions, [&](const SessionState& each) { return goes(each.key); });
  if (!sweep.purges) return;
  catalog_.purge_tombstones();
  core_.of_absence = ++core_.latest;
}

}  // namespace sherd::partition
