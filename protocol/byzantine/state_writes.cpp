// How transactions and tidying change the records.
#include <algorithm>

#include "protocol/byzantine/state.hpp"
#include "protocol/byzantine/sums.hpp"

namespace sherd::byzantine {
namespace {

/// The list of loose integers is weeded once it has this many more than it could need twice over.
constexpr size_t stale_paths = 1024;

/// The outcome of a condition tells of a record, so it takes a right that could tell as much.
bool may(uint8_t rights, const Step& step) {
  if ((rights & may_write) != 0) return true;
  if (step.action == Action::check) return (rights & may_read) != 0;
  return step.action == Action::add && step.expected == partition::any_version && (rights & may_add) != 0 &&
         step.tag != partition::tag_of_tenant_key;
}

template <typename Terms>
auto end_of_fold(Terms& terms, Version through) {
  return std::ranges::find_if(terms, [&](const auto& term) { return term.last > through; });
}

}  // namespace

std::vector<Result> State::write(Writing writing, std::span<const Step> steps, uint8_t rights) {
  std::vector<Result> results;
  std::span<const Step> cold = steps;
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::ranges::find_if(first, steps.end(), &Step::ends_transaction) + 1;
    while (cold.begin() < end)
      cold = now_.trie.warm(cold, [&](const Step& step) { return path_of_record(writing.keyspace, step.tag); });
    const Result result = results.emplace_back(judge(writing, {first, end}, rights));
    if (result == Result::done) ++now_.core.latest;
    for (; first != end; ++first) {
      if (result == Result::done) take_step(writing, *first);
      writing.body_offset += first->body_bytes;
      writing.element_offset += first->has_element() ? 1 : 0;
    }
  }
  if (writing.key != SharingId{}) change_users(writing.key, -1);
  return results;
}

Result State::judge(const Writing& writing, std::span<const Step> steps, uint8_t rights) const {
  if (!std::ranges::all_of(steps, [&](const Step& step) { return may(rights, step); })) return Result::denied;
  size_t needed = 0;
  for (const Step& step : steps) {
    if (step.has_body()) needed += entry_weight + step.body_bytes + (step.has_element() ? term_weight : 0);
    if (step.has_element() && writing.committed != nullptr) needed += sharing_weight;
  }
  const bool roomy = needed == 0 || weight_ + needed <= core().policy.memory_limit;

  size_t freed = 0;
  std::set<Tag> replaced;
  Result result = Result::done;
  for (const Step& step : steps) {
    const bool is_tag_key = step.tag == partition::tag_of_tenant_key && step.action != Action::check;
    const bool adds = step.action == Action::add;
    if (roomy && !is_tag_key && !adds && step.expected == partition::any_version) continue;
    const Entry* entry = now_.trie.find(path_of_record(writing.keyspace, step.tag));
    if (step.expected != partition::any_version &&
        step.expected !=
            (entry != nullptr ? entry->record()->version : now_.version_of_absent(writing.keyspace, step.tag)))
      return Result::conflict;
    if (entry == nullptr) continue;
    if (is_tag_key) return Result::conflict;
    if (adds && entry->record()->kind != Kind::integer) result = Result::wrong_type;
    if (!roomy && !adds && step.action != Action::check && replaced.insert(step.tag).second)
      freed += entry->weight() + entry->record()->committed.size() * sharing_weight;
  }
  return result == Result::done && !roomy && needed > freed ? Result::out_of_memory : result;
}

void State::take_step(Writing& writing, const Step& step) {
  const Path path = path_of_record(writing.keyspace, step.tag);
  if (step.action == Action::erase) {
    if (now_.record(path) == nullptr) return;
    remove(path);
    put({path_of_absence(writing.keyspace, step.tag), Record{core().latest}});
  } else if (step.has_element()) {
    const Record* record = step.action == Action::add ? now_.record(path) : nullptr;
    if (record == nullptr || record->kind != Kind::integer) put({path, Record{core().latest, Kind::integer}});
    append_term(writing, path);
  } else if (step.has_body()) {
    put({path, string_of(writing, step)});
  }
}

Record State::string_of(Writing& writing, const Step& step) {
  const Deposited& request = writing.request;
  Record record{core().latest, step.action == Action::put_veiled ? Kind::veiled : Kind::string, step.body_bytes,
                Source::of(request.id, writing.body_offset)};
  if (writing.committed == nullptr) {
    record.body = request.bare_body(writing.body_offset, step.body_bytes);
    return record;
  }
  // The write itself is a user until it ends.
  if (writing.key == SharingId{}) {
    writing.key = make_sharing(
        {Use::key, *writing.committed->key, Source::of(request.id, 0), 1, {}, request.holding(Use::key, 0)});
  }
  change_users(record.key = writing.key, 1);
  record.body = Bytes::copy_of(writing.committed->ciphertext.view().subspan(writing.body_offset, step.body_bytes));
  return record;
}

/// In a time that does not depend on how many terms there are, but for the first after a tidying.
void State::append_term(const Writing& writing, const Path& path) {
  const Version version = core().latest;
  const uint32_t offset = writing.element_offset;
  const Source source = Source::of(writing.request.id, offset);
  SharingId sharing;
  if (writing.committed != nullptr) {
    sharing = make_sharing({Use::integer,
                            {writing.committed->integers[offset]},
                            source,
                            1,
                            version,
                            writing.request.holding(Use::integer, offset)});
  }
  auto& record = std::get<Record>(now_.trie.edit(path).holding);
  record.version = version;
  weight_ += term_weight;
  if (writing.committed != nullptr) {
    record.committed.push_back({version, version, sharing});
    if (record.committed.size() == 2) loose_committed_.insert(path);
    return;
  }
  fold_bare(record.bare);
  record.bare.push_back({version, version, source, writing.request.bare_element(offset)});
  if (!record.bare.back().share) ++lost_;
  if (record.bare.size() > council_->kept_bare_terms()) ++spare_bare_terms_;
  if (record.bare.size() == council_->kept_bare_terms() + 1) note_loose_bare(path);
}

bool State::is_loose_bare(const Path& path) const {
  const Record* record = now_.record(path);
  return record != nullptr && record->bare.size() > council_->kept_bare_terms();
}

void State::note_loose_bare(const Path& path) {
  loose_bare_.push_back(path);
  if (loose_bare_.size() <= 2 * spare_bare_terms_ + stale_paths) return;
  std::ranges::sort(loose_bare_);
  loose_bare_.erase(std::ranges::unique(loose_bare_).begin(), loose_bare_.end());
  std::erase_if(loose_bare_, [this](const Path& each) { return !is_loose_bare(each); });
}

bool State::is_changed_by(const Tidying& tidying) const {
  return (tidying.bare_through > core().bare_folded && spare_bare_terms_ != 0) ||
         (tidying.committed_through > core().committed_folded && !loose_committed_.empty()) ||
         std::ranges::any_of(tidying.expired, [&](const SessionKey& key) { return sessions_.contains(key); });
}

void State::tidy(const Tidying& tidying, Audience* audience) {
  Core& core = now_.core;
  if (tidying.bare_through > core.bare_folded) {
    core.bare_folded = tidying.bare_through;
    const std::vector<Path> loose = std::exchange(loose_bare_, {});
    std::span<const Path> cold = loose;
    for (const Path& path : loose) {
      if (&path == cold.data()) cold = now_.trie.warm(cold, std::identity());
      fold_loose_bare(path);
    }
  }
  if (tidying.committed_through > core.committed_folded) {
    core.committed_folded = tidying.committed_through;
    for (const Path& path : std::vector(loose_committed_.begin(), loose_committed_.end()))
      fold_committed(path, core.committed_folded);
  }
  for (const SessionKey& key : tidying.expired) {
    if (!sessions_.contains(key)) continue;
    remove(path_of(key));
    // Otherwise its Begin could be ordered again, and all its requests after that.
    core.horizon = std::max(core.horizon, key.session.born + 1);
    if (audience != nullptr && audience->attends(key)) audience->conclude(key, {key.session});
  }
}

/// One that stays loose is listed again.
void State::fold_loose_bare(const Path& path) {
  const Record* record = now_.record(path);
  if (record == nullptr || record->bare.size() <= council_->kept_bare_terms()) return;
  if (record->bare[1].last > core().bare_folded) return note_loose_bare(path);
  std::vector<BareTerm>& terms = std::get<Record>(now_.trie.edit(path).holding).bare;
  fold_bare(terms);
  if (terms.capacity() > 2 * std::max(terms.size(), council_->kept_bare_terms())) terms.shrink_to_fit();
  if (terms.size() > council_->kept_bare_terms()) note_loose_bare(path);
}

/// Those that every node is known to hold.
void State::fold_bare(std::vector<BareTerm>& terms) {
  if (terms.size() < 2 || terms[1].last > core().bare_folded) return;
  const auto spare = [&] { return terms.size() - std::min(terms.size(), council_->kept_bare_terms()); };
  const auto end = end_of_fold(terms, core().bare_folded);
  BareSum sum;
  for (auto term = terms.begin(); term != end; ++term) {
    sum.take(term->share);
    if (!term->share) --lost_;
  }
  if (!sum.share) ++lost_;
  weight_ -= term_weight * static_cast<size_t>(end - terms.begin() - 1);
  spare_bare_terms_ -= spare();
  terms.front() = {terms.front().first, std::prev(end)->last, {}, sum.share};
  terms.erase(terms.begin() + 1, end);
  spare_bare_terms_ += spare();
}

void State::fold_committed(const Path& path, Version through) {
  if (now_.record(path)->committed[1].last > through) return;
  std::vector<CommittedTerm> terms = now_.record(path)->committed;
  const auto end = end_of_fold(terms, through);
  CommittedSum sum(council_->pedersen());
  for (auto term = terms.begin(); term != end; ++term) {
    sum.take(*now_.sharing(term->sharing));
    change_users(term->sharing, -1);
  }
  const Version last = std::prev(end)->last;
  const auto share = sum.share ? std::optional(verifiable::Holding{*sum.share}) : std::nullopt;
  terms.front() = {terms.front().first, last, make_sharing({Use::integer, {*sum.commitment}, {}, 1, last, share})};
  terms.erase(terms.begin() + 1, end);

  Entry& entry = now_.trie.edit(path);
  count(entry, Count::out);
  std::get<Record>(entry.holding).committed = std::vector(terms);
  count(entry, Count::in);
}

}  // namespace sherd::byzantine
