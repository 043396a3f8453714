// One seed of the Byzantine store: load, faults and lies; then healing, while the liars go on; then the checks that
// need the whole story.
#include "tests/simulator/run.hpp"

#include "tests/simulator/byzantine/inspector.hpp"
#include "tests/simulator/byzantine/nemesis.hpp"
#include "tests/simulator/byzantine/rogue.hpp"

namespace sherd::byzantine::simulated {
namespace {

/// A primary may be waited for 64 times the election timeout, and f in a row may be liars.
constexpr Duration healing_patience = 60s;

template <typename Kind>
constexpr std::pair<size_t, std::string_view> total(Kind tally, std::string_view name) {
  return {static_cast<size_t>(tally), name};
}

/// These are counted again, after the feats, in the seeds with f = 2. Those are few, and could hide among the rest.
constexpr std::array of_two_liars{
    total(Feat::any_seed, "f=2 seeds"),
    total(Lie::equivocation, "f=2 equivocations"),
    total(Lie::silence, "f=2 silences"),
    total(Feat::liar_deposed, "f=2 liars deposed"),
    total(Lie::invented_prepared, "f=2 false Prepared"),
    total(Lie::forged_new_view, "f=2 forged NewViews"),
    total(Feat::caught_by_share, "f=2 caught: share"),
    total(Feat::bare_forgery, "f=2 bare forgeries"),
    total(Feat::caught_by_help, "f=2 caught: help"),
    total(Lie::withheld_coin, "f=2 withheld coins"),
    total(Feat::deal_refused, "f=2 deals refused"),
    total(Feat::masks_bypassed, "f=2 masks bypassed"),
    total(Tally::state_transfers, "f=2 state transfers"),
};
static_assert(static_cast<size_t>(Feat::end) + of_two_liars.size() <= sim::most_tallies);

class Dealers final : public sim::dealt::Dealers {
 public:
  explicit Dealers(Fleet& fleet) : sim::dealt::Dealers(fleet), fleet_(fleet) {}

 private:
  void brief(dealer::Settings& settings) override {
    const Plan& plan = fleet_.plan;
    // A read and then a write must fit, when liars leave the slowest nodes to make up each quorum.
    settings.deadline = std::max(settings.deadline, 100ms + 12 * (plan.delay + plan.jitter + plan.disk_latency));
    settings.council = fleet_.council;
    for (const NodeId node : fleet_.council->everyone())
      settings.seeds.push_back({fleet_.council->name_of(node), sim::address_of(node.value)});
  }

  const Fleet& fleet_;
};

class Run {
 public:
  Run(const Plan& plan, uint64_t seed, sim::Record& record, bool verbose)
      : plan_(plan), record_(record), fleet_(plan, seed, record, verbose) {
    fleet_.network.make_tap = [this](HostId from, HostId to) { return wiretap_.make_tap(from, to); };
    fleet_.intercept = [this](Machine& liar, HostId to, const Bytes& message) { cabal_.intercept(liar, to, message); };
    fleet_.on_ferried = [this](HostId from, HostId to, const Bytes& message) { wiretap_.note(from, to, message); };
    fleet_.on_polled = [this](const Machine& machine) {
      inspector_.watch(machine);
      wiretap_.read_frames();
    };
    dealers_.on_polled = [this] { wiretap_.read_frames(); };
    wiretap_.on_cue = [this](Cue cue, HostId sender) { nemesis_.on_cue(cue, sender); };
  }

  void play() {
    fleet_.narrate("{}", plan_.text());
    record_.count(Feat::any_seed);
    if (plan_.real) record_.count(plan_.key_scheme == KeyScheme::kzg ? Feat::kzg_seed : Feat::real_seed);
    for (Machine& machine : fleet_.machines) fleet_.start(machine);
    run_until(fleet_.now() + plan_.length);
    if (!record_.failed()) check_progress();
    for (const Slot slot : cabal_.hindered_coins) record_.count(Feat::coin_despite_liars, slot <= minutes_.executed());
    for (const Machine& machine : fleet_.machines) {
      if (machine.lies && fleet_.random.chance(0.05) && machine.disk.contains(bytes_of(sim::plaintext_mark)))
        record_.fail("privacy", "{} stores plaintext", machine.name);
      if (machine.running()) fleet_.tally(machine);
      if (machine.running()) check_counts(machine);
      if (machine.running() && record_.failed()) describe(machine);
    }
  }

 private:
  void run_until(Instant end) {
    while (fleet_.now() < end && !record_.failed()) {
      fleet_.step(std::min({end, dealers_.deadline(), rogue_.deadline(), nemesis_.deadline()}));
      dealers_.step();
      rogue_.step(minutes_.executed());
      nemesis_.step();
    }
  }

  /// They are kept step by step, and a node that restarts counts afresh. Its weight decides verdicts.
  void check_counts(const Machine& machine) {
    const auto counts = [](const State& state) {
      return std::tuple(state.weight(), state.records(), state.lost(), state.spare_bare_terms());
    };
    const State& kept = machine.replica().state();
    if (counts(kept) != counts(State(*fleet_.council, kept.now())))
      record_.fail("state", "{} has miscounted its records", machine.name);
  }

  void check_progress() {
    nemesis_.relent();
    rogue_.vanish();
    std::string lack = settle();
    if (lack.empty() && expects_catch()) lack = check_caught();
    // A wrong reply says more than a stall does.
    for (Dealers::Seat& seat : dealers_.seats) dealers_.abandon_scripts(seat);
    dealers_.check();
    if (!lack.empty()) record_.fail("progress", "{} s after healing, {}", healing_patience / 1s, lack);
  }

  /// Has each dealer survey its keys, and waits for all to be in order. Gives what is not.
  std::string settle() {
    dealers_.wind_down();
    const Instant limit = fleet_.now() + healing_patience;
    std::string lack;
    while (!record_.failed() && !(lack = find_laggard()).empty() && fleet_.now() < limit)
      run_until(fleet_.now() + 20ms);
    return lack;
  }

  bool expects_catch() const {
    // With these, a liar's first answer to a read may be another, or come before its Bulletin.
    const bool muddled = plan_.has(Lie::wrong_answer) || plan_.has(Lie::garbage) || plan_.has(Lie::muteness);
    return plan_.has(Lie::wrong_share) && !muddled && !inspector_.caught().contains_all(plan_.liars);
  }

  /// Once all are caught up, each answer reaches a dealer that is waiting for it.
  std::string check_caught() {
    cabal_.spoilers = {};
    std::string lack = settle();
    const NodeSet spoilers = cabal_.spoilers;
    run_until(fleet_.now() + 100ms);
    for (const NodeId liar : spoilers - inspector_.caught())
      record_.fail("accusations", "b{} gave a dealer wrong shares, and was not caught", liar.value);
    return lack;
  }

  /// Bare terms are folded only with every node's survey, and one that forges is not listened to.
  bool all_send_surveys() const {
    for (auto number = static_cast<size_t>(Tally::count); number < static_cast<size_t>(Lie::wrong_share); ++number) {
      if (plan_.told.at(number)) return false;
    }
    return !plan_.has(Lie::garbage) && !plan_.has(Lie::curiosity) &&
           std::ranges::all_of(fleet_.machines, &Machine::running);
  }

  std::string find_lack(const Replica& replica) const {
    const State& state = replica.state();
    const Ledger& ledger = replica.ledger();
    if (ledger.executed() < minutes_.executed())
      return fmt::format("has not reached slot {}", minutes_.executed().value);
    if (!state.lacking().empty()) return "still lacks a share";
    if (ledger.executed() - ledger.stable().slot >= plan_.checkpoint_slots)
      return "has a checkpoint that is not stable";
    const auto is_live = [&](const SessionKey& key) { return wiretap_.is_live(key.session); };
    if (!std::ranges::all_of(state.sessions(), is_live)) return "still has the session of a dead dealer";
    for (const auto& [id, deposit] : ledger.vault().all()) {
      if (ledger.proven() && ledger.proven()->snapshot.is_spent(*fleet_.council, deposit.header))
        return "still has a deposit that is spent";
    }
    for (Trie::Cursor cursor(state.now().trie); const Entry* entry = cursor.next();) {
      const Record* record = entry->record();
      if (record != nullptr && (record->committed.size() > 1 ||
                                (record->bare.size() > fleet_.council->kept_bare_terms() && all_send_surveys())))
        return "has terms left to fold";
    }
    return {};
  }

  std::string find_laggard() {
    if (std::string lack = dealers_.find_unserved(); !lack.empty()) return lack;
    for (const Machine& machine : fleet_.machines) {
      if (const std::string lack = fleet_.behaves(machine) && machine.running() ? find_lack(machine.replica()) : "";
          !lack.empty())
        return fmt::format("{} {}", machine.name, lack);
    }
    return {};
  }

  void describe(const Machine& machine) const {
    std::string text;
    for (const sherd::Counter& counter : machine.node->station().status().counters)
      text += fmt::format(" {}={}", counter.name.substr(counter.name.find('_') + 1), counter.value);
    fleet_.narrate("{}{} ends with{}", machine.name, machine.lies ? ", a liar," : "", text);
  }

  const Plan& plan_;
  sim::Record& record_;
  Fleet fleet_;
  Minutes minutes_{fleet_};
  Leaks leaks_{fleet_};
  Inspector inspector_{fleet_, minutes_, leaks_};
  Cabal cabal_{fleet_};
  Wiretap wiretap_{fleet_, minutes_, leaks_, cabal_};
  Dealers dealers_{fleet_};
  Rogue rogue_{fleet_};
  Nemesis nemesis_{fleet_, dealers_};
};

sim::Record play(uint64_t seed, bool verbose, bool always_real) {
  SeededRandomness random(seed);
  const Plan plan(seed, random, always_real);
  sim::Record record;
  Run(plan, random.draw<uint64_t>(), record, verbose).play();
  for (size_t index = 0; plan.tolerated == 2 && index < of_two_liars.size(); ++index)
    record.count(static_cast<size_t>(Feat::end) + index, record.tallies.at(of_two_liars.at(index).first));
  return record;
}

}  // namespace
}  // namespace sherd::byzantine::simulated

namespace sherd::sim {

Record run_byzantine_seed(uint64_t seed, bool verbose) { return byzantine::simulated::play(seed, verbose, false); }
Record run_real_byzantine_seed(uint64_t seed, bool verbose) { return byzantine::simulated::play(seed, verbose, true); }

Totals byzantine_totals() {
  using namespace byzantine::simulated;
  using enum Tally;
  Totals totals;
  for (const Tally tally : {writes,      reads,           uncertain,      no_quorum,          slots,
                            checkpoints, state_transfers, crashes,        interrupted_writes, pauses,
                            partitions,  resets,          disk_stalls,    full_disks,         failed_writes,
                            corruptions, wipes,           dealers_killed, shares_checked,     keyspaces_compared,
                            disk_audits, replays})
    totals.emplace_back(static_cast<size_t>(tally), tally_names.at(static_cast<size_t>(tally)));
  auto number = static_cast<size_t>(count);
  for (const std::string_view name : lie_names) totals.emplace_back(number++, name);
  for (const std::string_view name : feat_names) totals.emplace_back(number++, name);
  static_assert(static_cast<size_t>(Feat::kzg_seed) + 1 == static_cast<size_t>(Feat::end));
  if (!verifiable::has_kzg()) totals.pop_back();
  for (const auto& [tally, name] : of_two_liars) totals.emplace_back(number++, name);
  return totals;
}

}  // namespace sherd::sim
