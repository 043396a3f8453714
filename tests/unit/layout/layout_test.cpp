#include <algorithm>
#include <catch2/catch.hpp>

#include "protocol/layout/plan.hpp"
#include "protocol/layout/safety.hpp"
#include "protocol/quorums.hpp"

namespace sherd {
namespace {

using Catch::Contains;
using Kind = LayoutFault::Kind;

QuorumRule flexible(uint8_t q1, uint8_t q2) { return {.kind = QuorumKind::flexible, .q1 = q1, .q2 = q2}; }
QuorumRule grid(uint8_t columns) { return {.kind = QuorumKind::grid, .columns = columns}; }

/// Every plan of so many voters, sensible or not.
std::vector<LayoutPlan> all_plans(uint8_t voters, uint8_t most_trusted) {
  const auto beyond = static_cast<uint8_t>(voters + 1);
  std::vector<QuorumRule> rules(1);
  for (uint8_t first = 1; first <= beyond; ++first) {
    rules.push_back(grid(first));
    for (uint8_t second = 1; second <= beyond; ++second) rules.push_back(flexible(first, second));
  }
  std::vector<LayoutPlan> plans;
  for (uint8_t trusted = 0; trusted <= most_trusted; ++trusted) {
    for (uint8_t threshold = 1; threshold <= beyond; ++threshold) {
      for (const QuorumRule& rule : rules) plans.push_back({trusted, uint8_t(voters - trusted), threshold, rule});
    }
  }
  return plans;
}

/// What a layout does, found by trying every set of voters and using no formula.
struct Truth {
  bool quorums_exist = false;
  size_t least_overlap = SIZE_MAX;
  size_t failures = SIZE_MAX;
  size_t failures_after_site_loss = SIZE_MAX;
  size_t smallest_q1 = SIZE_MAX;
  size_t smallest_q2 = SIZE_MAX;
  bool survives_site_loss = false;

  explicit Truth(const Cluster& cluster) {
    const size_t voters = cluster.members.size();
    if (cluster.quorums.kind == QuorumKind::grid && voters % cluster.quorums.columns != 0) return;
    const Quorums quorums(cluster);
    std::vector<unsigned> q1s;
    std::vector<unsigned> q2s;
    for (unsigned bits = 0; bits < 1U << voters; ++bits) {
      NodeSet alive;
      bool any_trusted = false;
      for (size_t index = 0; index < voters; ++index) {
        if ((bits >> index & 1U) == 0) continue;
        alive.add(cluster.members[index].id);
        any_trusted = any_trusted || cluster.members[index].trusted;
      }
      const bool q1 = quorums.is_q1(alive);
      const bool q2 = quorums.is_q2(alive);
      if (q1) q1s.push_back(bits);
      if (q2) q2s.push_back(bits);
      if (q1) smallest_q1 = std::min(smallest_q1, alive.size());
      if (q2) smallest_q2 = std::min(smallest_q2, alive.size());
      if (!q1 || !q2) failures = std::min(failures, voters - alive.size() - 1);
      const size_t untrusted = voters - cluster.trusted().size();
      if (!any_trusted && (!q1 || !q2) && alive.size() < untrusted) {
        failures_after_site_loss = std::min(failures_after_site_loss, untrusted - alive.size() - 1);
      }
      if (q1 && q2 && !any_trusted) survives_site_loss = true;
    }
    quorums_exist = !q1s.empty() && !q2s.empty();
    for (const unsigned q1 : q1s) {
      for (const unsigned q2 : q2s) {
        least_overlap = std::min(least_overlap, static_cast<size_t>(__builtin_popcount(q1 & q2)));
      }
    }
  }

  bool safe(const LayoutPlan& plan) const {
    if (plan.trusted == 0 || !quorums_exist || least_overlap < plan.threshold) return false;
    if (plan.threshold == 1) return plan.untrusted == 0;
    return survives_site_loss || plan.site_loss == SiteLoss::accepted;
  }
};

void check_against_truth(LayoutPlan plan) {
  const Cluster cluster = cluster_from(plan);
  const Truth truth(cluster);
  for (const SiteLoss site_loss : {SiteLoss::must_survive, SiteLoss::accepted}) {
    plan.site_loss = site_loss;
    INFO(flags_for(plan));
    REQUIRE(!find_layout_fault(cluster, site_loss) == truth.safe(plan));
    if (!truth.safe(plan)) continue;
    REQUIRE(failures_survived(cluster) == truth.failures);
    REQUIRE(survives_site_loss(cluster) == truth.survives_site_loss);
    REQUIRE(failures_survived_after_site_loss(cluster) ==
            (truth.survives_site_loss ? truth.failures_after_site_loss : 0));
    REQUIRE(Quorums(cluster).q1_size() == truth.smallest_q1);
    REQUIRE(Quorums(cluster).q2_size() == truth.smallest_q2);
  }
}

LayoutFault fault_in(const Cluster& cluster) {
  const std::optional<LayoutFault> fault = find_layout_fault(cluster, SiteLoss::must_survive);
  REQUIRE(fault);
  return *fault;
}

TEST_CASE("up to six voters, every verdict matches a search of all sets") {
  for (uint8_t voters = 1; voters <= 6; ++voters) {
    for (const LayoutPlan& plan : all_plans(voters, voters)) check_against_truth(plan);
  }
}

TEST_CASE("so do the verdicts on larger grids and majorities") {
  for (const uint8_t voters : std::initializer_list<uint8_t>{8, 9, 10}) {
    for (const LayoutPlan& plan : all_plans(voters, 3)) {
      if (plan.quorums.kind != QuorumKind::flexible) check_against_truth(plan);
    }
  }
}

TEST_CASE("the default layout survives any two failures, and the paper's 2+3 does not survive its site") {
  CHECK(failures_survived(cluster_from({})) == 2);
  CHECK(survives_site_loss(cluster_from({})));
  CHECK(survives_site_loss(cluster_from({1, 3, 2})));
  CHECK(survives_site_loss(cluster_from({1, 4, 2})));
  CHECK_FALSE(survives_site_loss(cluster_from({2, 3, 2})));
}

TEST_CASE("a refusal gives its reason, and the least change that mends it") {
  const auto [plan, kind, reason, nearest] = GENERATE(table<LayoutPlan, Kind, std::string, std::string>({
      {{2, 3, 2}, Kind::site_loss, "quorum of 4", "--trusted 2 --untrusted 4 --threshold 2"},
      {{2, 4, 3}, Kind::site_loss, "quorum of 5", "--trusted 2 --untrusted 5 --threshold 3"},
      {{2, 4, 7}, Kind::threshold, "there are 6", "--trusted 2 --untrusted 9 --threshold 7"},
      {{2, 4, 0}, Kind::threshold, "at least 1", "--trusted 2 --untrusted 4 --threshold 2"},
      {{2, 4, 1}, Kind::plaintext, "could read it", "--trusted 2 --untrusted 4 --threshold 2"},
      {{0, 4, 2}, Kind::no_leader, "no node may lead", "--trusted 1 --untrusted 4 --threshold 2"},
      {{2, 20, 2}, Kind::size, "limit is 16", "--trusted 2 --untrusted 14 --threshold 2"},
      {{200, 200, 2}, Kind::size, "limit is 32", "--trusted 7 --untrusted 9 --threshold 2"},
      {{2, 4, 2, flexible(4, 3)},
       Kind::intersection,
       "only 1 in common",
       "--trusted 2 --untrusted 4 --threshold 2 --q1 4 --q2 4"},
      {{1, 4, 2, flexible(6, 3)},
       Kind::quorum_size,
       "never be met",
       "--trusted 1 --untrusted 4 --threshold 2 --q1 4 --q2 3"},
      {{2, 5, 2, grid(4)}, Kind::grid_shape, "do not fill", "--trusted 2 --untrusted 6 --threshold 2 --grid 4"},
      {{2, 4, 2, {}, {"t1", "t2"}},
       Kind::no_leader,
       "store-only",
       "--trusted 2 --untrusted 4 --threshold 2 --store-only t2"},
  }));
  INFO(flags_for(plan));
  CHECK(fault_in(cluster_from(plan)).kind == kind);
  CHECK_THAT(fault_in(cluster_from(plan)).reason, Contains(reason));
  CHECK(flags_for(nearest_safe_plan(plan)) == nearest);
}

TEST_CASE("the nearest plan is safe, keeps secrecy, and is the plan itself if that was safe") {
  std::vector<LayoutPlan> plans = all_plans(4, 4);
  for (size_t index = 0; index < plans.size(); ++index) {
    LayoutPlan& plan = plans[index];
    // The search for flexible quorums is the long one.
    if (plan.quorums.kind == QuorumKind::flexible && index % 23 != 0) continue;
    plan.site_loss = index % 2 == 0 ? SiteLoss::must_survive : SiteLoss::accepted;
    const LayoutPlan nearest = nearest_safe_plan(plan);
    INFO(flags_for(plan) << " became " << flags_for(nearest));
    REQUIRE_FALSE(find_layout_fault(cluster_from(nearest), plan.site_loss));
    REQUIRE(nearest.site_loss == plan.site_loss);
    REQUIRE((nearest.threshold > 1 || (plan.threshold == 1 && plan.untrusted == 0)));
    REQUIRE((nearest == plan) == Truth(cluster_from(plan)).safe(plan));
    REQUIRE(plan_of(cluster_from(nearest), nearest.site_loss) == nearest);
  }
}

TEST_CASE("a faulty member is pointed out") {
  using Change = void (*)(Member&);
  const auto [change, kind, reason] = GENERATE(table<Change, Kind, std::string>({
      {[](Member& u3) { u3.name = "t1"; }, Kind::name, "two members are named t1"},
      {[](Member& u3) { u3.name = "../u3"; }, Kind::name, "cannot be a node's name"},
      {[](Member& u3) { u3.name.assign(limits::name_bytes + 1, 'u'); }, Kind::name, "1 to 32"},
      {[](Member& u3) { u3.id = NodeId(1); }, Kind::id, "t1 and u3 both have id 1"},
      {[](Member& u3) { u3.id = NodeId(0); }, Kind::id, "from 1 to 62"},
      {[](Member& u3) { u3.id = recovery_seat; }, Kind::id, "kept for the node that `sherd recover` makes"},
      {[](Member& u3) { u3.name = recovery_seat_name; }, Kind::name, "kept for the node that `sherd recover` makes"},
      {[](Member& u3) { u3.id = NodeId(64); }, Kind::id, "from 1 to 62"},
      {[](Member& u3) { u3.x = 2; }, Kind::coordinate, "t2 and u3 both have x = 2"},
      {[](Member& u3) { u3.x = 0; }, Kind::coordinate, "must vote"},
      {[](Member& u3) { u3.store_only = true; }, Kind::store_only, "only a trusted node"},
      {[](Member& u3) { u3.provider = ""; }, Kind::provider, "must name its provider"},
      {[](Member& u3) { u3.provider = "Provider-1"; }, Kind::provider, "hosts u1, u3"},
  }));
  Cluster cluster = cluster_from({});
  change(cluster.members[4]);
  const LayoutFault fault = fault_in(cluster);
  CHECK(fault.kind == kind);
  CHECK(fault.member == 4U);
  CHECK_THAT(fault.reason, Contains(reason));
}

TEST_CASE("a provider may hold one share fewer than the threshold, and the trusted site any number") {
  Cluster cluster = cluster_from({3, 6, 3});
  for (size_t index = 0; index < 5; ++index) cluster.members[index].provider = "one";
  CHECK_FALSE(find_layout_fault(cluster, SiteLoss::must_survive));
  cluster.members[5].provider = "one";
  CHECK(find_layout_fault(cluster, SiteLoss::accepted).value().kind == Kind::provider);
}

TEST_CASE("trusted nodes that do not vote count toward no quorum") {
  Cluster cluster = cluster_from({3, 4, 2});
  CHECK(fault_in(cluster).kind == Kind::site_loss);
  cluster.members[0].x = cluster.members[1].x = 0;
  CHECK_FALSE(find_layout_fault(cluster, SiteLoss::must_survive));
  CHECK(failures_survived(cluster) == 1);
}

TEST_CASE("a Byzantine layout is 3f + 1 untrusted nodes in their places, of which no provider has more than f") {
  for (uint8_t faults = 1; faults <= uint8_t{limits::byzantine_faults}; ++faults) {
    const Cluster sound = byzantine_cluster(faults);
    CHECK_FALSE(find_layout_fault(sound, SiteLoss::must_survive));
    CHECK(failures_survived(sound) == faults);
    const auto kind_after = [&](const auto& change) {
      Cluster cluster = sound;
      change(cluster);
      return fault_in(cluster).kind;
    };
    CHECK(kind_after([](Cluster& cluster) { cluster.members.pop_back(); }) == Kind::size);
    CHECK(kind_after([](Cluster& cluster) { ++cluster.threshold; }) == Kind::threshold);
    CHECK(kind_after([](Cluster& cluster) { --cluster.threshold; }) == Kind::threshold);
    CHECK(kind_after([](Cluster& cluster) { cluster.members[2].trusted = true; }) == Kind::trust);
    CHECK(kind_after([](Cluster& cluster) { cluster.members[2].x = 99; }) == Kind::coordinate);
    CHECK(kind_after([](Cluster& cluster) { cluster.members[2].id = NodeId(40); }) == Kind::id);

    Cluster crowded = sound;
    for (size_t index = 0; index < faults; ++index) crowded.members[index].provider = "one";
    CHECK_FALSE(find_layout_fault(crowded, SiteLoss::must_survive));
    crowded.members.back().provider = "ONE";
    CHECK(fault_in(crowded).kind == Kind::provider);
  }
  CHECK(fault_in(byzantine_cluster(0)).kind == Kind::size);
  CHECK(fault_in(byzantine_cluster(limits::byzantine_faults + 1)).kind == Kind::size);
}

}  // namespace
}  // namespace sherd
