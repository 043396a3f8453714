#include "client/sqlite/claim.hpp"

#include "client/sqlite/rebuild.hpp"

namespace sherd::sqlite {
namespace {

/// From the highest generation down to the current one. Those before the last were never finished.
using Newest = std::vector<Generation>;

Newest find_newest(Generations& generations, bool fence) {
  for (;;) {
    const std::vector<uint64_t> numbers = generations.numbers();
    Newest newest;
    for (size_t left = numbers.size(); left != 0 && (newest.empty() || !newest.back().head); --left) {
      const uint64_t number = numbers[left - 1];
      if (const auto found = fence ? generations.open(number) : generations.inspect(number)) newest.push_back(*found);
    }
    // The former writer may have founded another meanwhile. Either this sees that, or it sees that it is fenced.
    if (!fence || generations.numbers() == numbers) return newest;
  }
}

class Judge {
 public:
  Judge(Generations& generations, const Ledger& ledger, const ClaimTerms& terms)
      : generations_(generations),
        link_(ledger.link()),
        author_(ledger->author),
        has_unsent_(link_.outbox_head != ledger->outbox_tail),
        terms_(terms) {}

  Verdict decide(const Newest& newest) {
    const Verdict verdict = weigh(newest);
    return verdict == Verdict::founds && !terms_.may_found ? Verdict::conflict : verdict;
  }

  const Generation* ours(const Newest& newest) const {
    for (const Generation& generation : newest) {
      if (is_as_we_left_it(generation, link_, author_)) return &generation;
    }
    return nullptr;
  }

 private:
  Verdict weigh(const Newest& newest) {
    const bool undisturbed = ours(newest) != nullptr;
    if (undisturbed && link_.origin == Origin::replicated) return Verdict::continues;
    if (newest.empty() || !newest.back().head) return Verdict::founds;
    const Generation& current = newest.back();
    if (terms_.missing) return Verdict::behind;
    if (link_.base == current.head->checksum) return Verdict::equal;
    if (terms_.keep != Keep::undecided) return terms_.keep == Keep::local ? Verdict::founds : Verdict::behind;

    // A cluster that was restored from a backup may be the older of the two.
    const bool moved_on = std::pair(current.number, current.stream.last) >= std::pair(link_.generation, link_.position);
    const bool all_sent = link_.origin == Origin::replicated || link_.origin == Origin::rebooted;
    if (!has_unsent_ && all_sent && moved_on) return Verdict::behind;
    is_stale_ = is_stale_ || (link_.base != 0 && has_passed_through(generations_, current, link_.base));
    if (is_stale_) return has_unsent_ ? Verdict::conflict : Verdict::behind;
    if (link_.origin == Origin::edited && undisturbed) return Verdict::founds;
    // An old image of the host has our author too. It would have been found stale above, unless the records that follow
    // its ledger's have been trimmed. The ledger is synced before each trim, so a power cut never leaves it that old.
    const bool none_trimmed_since =
        current.number == link_.generation && current.stream.first <= std::max<uint64_t>(link_.position, 1);
    const bool only_ours_since = undisturbed || (current.tail->author == author_ && none_trimmed_since);
    if (link_.origin == Origin::rebooted_ahead && only_ours_since) return Verdict::founds;
    return Verdict::conflict;
  }

  Generations& generations_;
  Link link_;
  uint64_t author_;
  bool has_unsent_;
  ClaimTerms terms_;
  bool is_stale_ = false;
};

uint64_t weight_of_records(const sherd_stream_state& stream) {
  return std::max(stream.record_bytes, (stream.last + 1 - stream.first) * least_record_weight);
}

void point_at(const Generation& generation, Link& link) {
  link.generation = generation.number;
  link.token = generation.stream.writer;
  link.head_position = generation.head_position;
  link.position = link.furthest = generation.stream.last;
  link.commit = generation.tail ? generation.tail->commit : 0;
  link.snapshot_position = 0;
}

}  // namespace

bool is_as_we_left_it(const Generation& generation, const Link& link, uint64_t author) {
  if (generation.number != link.generation) return false;
  const uint64_t last = generation.stream.last;
  if (last == link.position) return link.commit == (generation.tail ? generation.tail->commit : 0);
  return last > link.position && last <= link.furthest && generation.tail && generation.tail->author == author;
}

void found_generation(Generations& generations, Link& link) {
  const auto require = [](bool first) {
    if (!first) throw StreamError(SHERD_FENCED, "another writer has taken over");
  };
  const auto still_writer = [&] {
    if (link.generation == 0) return true;
    const std::optional<Generation> held = generations.inspect(link.generation);
    return held && held->stream.writer == link.token;
  };
  // Asked before, so as not to fence a successor, and after, in case one came in between.
  require(still_writer());
  const Generation next = generations.open(link.generation + 1);
  require(next.stream.last == 0 && still_writer());
  point_at(next, link);
}

Verdict claim(Generations& generations, Ledger& ledger, const ClaimTerms& terms) {
  Judge judge(generations, ledger, terms);
  if (judge.decide(find_newest(generations, false)) == Verdict::conflict) return Verdict::conflict;
  const Newest newest = find_newest(generations, true);
  const Verdict verdict = judge.decide(newest);
  if (verdict == Verdict::behind || verdict == Verdict::conflict) return verdict;

  const Generation* current = !newest.empty() && newest.back().head ? &newest.back() : nullptr;
  const Generation* kept = verdict == Verdict::continues ? judge.ours(newest) : current;
  for (const Generation& generation : newest) {
    if (&generation == kept) break;
    generations.remove(generation.number, generation.stream.writer);
  }

  Link link = ledger.link();
  if (verdict == Verdict::continues) {
    // What became of the records in flight is left to the sender, as after any time-out.
    link.token = kept->stream.writer;
    link.snapshot_position = 0;
  } else {
    point_at(kept != nullptr ? *kept : Generation{}, link);
  }
  if (verdict == Verdict::founds) {
    found_generation(generations, link);
    if (current != nullptr) {
      warn(
          fmt::format("the local database differs from the cluster's, and becomes generation {} of {}. Generation {} "
                      "is kept",
                      link.generation, generations.name(), current->number));
    }
  }
  ledger->record_bytes = verdict == Verdict::founds || kept == nullptr ? 0 : weight_of_records(kept->stream);
  link.claimed = true;
  link.outbox_whole = false;
  link.origin = Origin::replicated;
  ledger.save(link);
  // Or a power cut soon after an adoption or a restore would leave the file looking like a stranger's.
  ledger.sync();
  return verdict;
}

}  // namespace sherd::sqlite
