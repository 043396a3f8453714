// Snapshot::read().
#include <map>

#include "protocol/byzantine/snapshot.hpp"
#include "protocol/byzantine/sums.hpp"

namespace sherd::byzantine {
namespace {

template <typename T, typename Item>
Place append(std::vector<T>& list, Item&& item) {
  list.push_back(std::forward<Item>(item));
  return static_cast<Place>(list.size());
}

class Clerk {
 public:
  Clerk(const Snapshot& state, const Council& council, KeyspaceId keyspace)
      : state_(state), council_(council), keyspace_(keyspace) {}

  /// These two are false if that is too much.
  bool look_up(const Lookup& lookup) {
    const Record* record = state_.record(path_of_record(keyspace_, lookup.tag));
    if (record == nullptr) {
      findings_.sightings.push_back({state_.version_of_absent(keyspace_, lookup.tag)});
      return true;
    }
    Sighting sighting{record->version, record->kind};
    if (record->kind == Kind::integer) {
      if (lookup.wants_value) sighting.amount = report(value_of(*record));
    } else if (lookup.wants_value || record->kind == Kind::veiled) {
      bytes_ += record->body_bytes;
      if (bytes_ > limits::dealing_bytes) return false;
      show_body(*record, sighting);
    }
    findings_.sightings.push_back(std::move(sighting));
    return true;
  }

  bool add_up(const Sum& sum) {
    Value total{{}, CommittedSum(council_.pedersen())};
    const bool integers = take(sum.added, Sign::plus, total) && take(sum.subtracted, Sign::minus, total);
    findings_.totals.push_back(integers ? std::optional(report(total)) : std::nullopt);
    return summed_ <= limits::committed_integers;
  }

  Reading finish() { return {encode(findings_), std::move(portion_)}; }

 private:
  struct Value {
    BareSum bare;
    CommittedSum committed;
  };

  void show_body(const Record& record, Sighting& sighting) {
    sighting.body_bytes = record.body_bytes;
    if (record.key == SharingId{}) {
      sighting.bare = append(portion_.bodies, Share{record.body});
      return;
    }
    Place& place = keys_[record.key];
    if (place == 0) {
      const Sharing& key = *state_.sharing(record.key);
      place = append(findings_.keys, key.transcript.commitment);
      portion_.keys.push_back(key.share ? std::optional(key.share->opening) : std::nullopt);
    }
    sighting.key = place;
    sighting.offset = record.source.offset;
    sighting.ciphertext = record.body;
  }

  /// Once for each record, however often it is named.
  const Value& value_of(const Record& record) {
    const auto [place, fresh] = values_.try_emplace(&record, Value{{}, CommittedSum(council_.pedersen())});
    if (!fresh) return place->second;
    for (const BareTerm& term : record.bare) place->second.bare.take(term.share);
    for (const CommittedTerm& term : record.committed) place->second.committed.take(*state_.sharing(term.sharing));
    return place->second;
  }

  bool take(const std::vector<Tag>& tags, Sign sign, Value& total) {
    for (const Tag& tag : tags) {
      const Record* record = state_.record(path_of_record(keyspace_, tag));
      if (record == nullptr) continue;
      if (record->kind != Kind::integer) return false;
      const auto& [bare, committed] = value_of(*record);
      if (bare.any) total.bare.take(bare.share, sign);
      if (committed.commitment && ++summed_ > limits::committed_integers) return false;
      if (committed.commitment) total.committed.take(*committed.commitment, committed.share, sign);
    }
    return true;
  }

  Amount report(const Value& value) {
    Amount amount;
    if (value.bare.any) amount.bare = append(portion_.elements, value.bare.share);
    if (!value.committed.commitment) return amount;
    amount.committed = append(findings_.integers, *value.committed.commitment);
    portion_.integers.push_back(value.committed.share);
    return amount;
  }

  const Snapshot& state_;
  const Council& council_;
  KeyspaceId keyspace_;
  Findings findings_;
  Portion portion_;
  size_t bytes_ = 0;
  size_t summed_ = 0;
  std::map<SharingId, Place> keys_;
  std::map<const Record*, Value> values_;
};

}  // namespace

Reading Snapshot::read(const Council& council, KeyspaceId keyspace, const Read& read) const {
  Clerk clerk(*this, council, keyspace);
  std::span<const Lookup> cold = read.lookups;
  for (const Lookup& lookup : read.lookups) {
    if (&lookup == cold.data())
      cold = trie.warm(cold, [&](const Lookup& each) { return path_of_record(keyspace, each.tag); });
    if (!clerk.look_up(lookup)) return {encode(Findings{.too_large = true})};
  }
  for (const Sum& sum : read.sums) {
    if (!clerk.add_up(sum)) return {encode(Findings{.too_large = true})};
  }
  return clerk.finish();
}

}  // namespace sherd::byzantine
