#include <catch2/catch.hpp>
#include <set>

#include "sidecar/messages.hpp"
#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

/// Clients count on one shared key while leaders change, letters are lost, disks fill and sessions end.
class RandomRun {
 public:
  explicit RandomRun(uint64_t seed)
      : random_(seed),
        rig_({.request_deadline = 400ms,
              .client_memory = seed % 3 == 0 ? 100 * KiB : GiB,
              .pipeline_depth = 2,
              .snapshot_after = seed % 2 == 0 ? 0 : GiB,
              .snapshot_step = 16 * KiB},
             seed) {
    rig_.elect(t1);
    rig_.exchange(rig_.connect(t1), command({"mset", "n", "0", "big", std::string(70 * KiB, 'x')}));
    for (const NodeId node : {t1, t1, t2, t2, t3, t3}) users_.push_back({&rig_.connect(node)});
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      use(users_[random_.below(users_.size())]);
      carry();
      disturb();
      compare_states();
      rig_.now += 500us;
    }
    rig_.elect(t1, random_.below(3));
    rig_.wait(2s);
    for (User& user : users_) {
      collect(user);
      CHECK(user.awaited.empty());
    }
    const int64_t total = number_in(rig_.ask(*users_[0].client, "get n"));
    CHECK(total >= highest_);
    CHECK(total >= std::ssize(counts_));
    CHECK(total <= std::ssize(counts_) + uncertain_);
    CHECK(counts_.size() > 50);
    CHECK(rig_.state(t1) == rig_.state(t2));
  }

 private:
  enum class Kind : uint8_t { increment, read, large_read, ping };
  struct Awaited {
    Kind kind;
    /// The highest count that any client had seen when this was sent.
    int64_t least;
  };
  struct User {
    RedisClient* client;
    std::deque<Awaited> awaited;
    int64_t last_seen = 0;
  };

  static int64_t number_in(const std::string& reply) {
    return std::stoll(reply.substr(reply[0] == ':' ? 1 : reply.find('\n')));
  }
  NodeId any_node(uint64_t among = 3) { return NodeId(static_cast<uint16_t>(1 + random_.below(among))); }

  void use(User& user) {
    constexpr std::array<std::string_view, 4> lines{"incr n\r\n", "get n\r\n", "get big\r\n", "ping\r\n"};
    for (uint64_t count = user.awaited.empty() ? 1 + random_.below(4) : 0; count != 0; --count) {
      const uint64_t kind = random_.chance(0.6) ? 0 : 1 + random_.below(3);
      user.client->send(lines.at(kind));
      user.awaited.push_back({static_cast<Kind>(kind), highest_});
    }
    user.client->pump();
    collect(user);
  }

  void collect(User& user) {
    for (const std::string& reply : user.client->replies()) {
      REQUIRE_FALSE(user.awaited.empty());
      check_reply(user, user.awaited.front(), reply);
      user.awaited.pop_front();
    }
  }

  void check_reply(User& user, Awaited awaited, const std::string& reply) {
    if (awaited.kind == Kind::ping) {
      REQUIRE(reply == "+PONG\r\n");
    } else if (reply.starts_with("-UNCERTAIN")) {
      REQUIRE(awaited.kind == Kind::increment);
      ++uncertain_;
    } else if (reply.starts_with("-NOQUORUM")) {
      return;
    } else if (awaited.kind == Kind::large_read) {
      REQUIRE(reply.size() > 70 * KiB);
    } else {
      const bool adds = awaited.kind == Kind::increment;
      const int64_t count = number_in(reply);
      REQUIRE(count >= std::max(awaited.least, user.last_seen) + (adds ? 1 : 0));
      REQUIRE((!adds || counts_.insert(count).second));
      user.last_seen = count;
      highest_ = std::max(highest_, count);
    }
  }

  void carry() {
    rig_.catch_up(any_node());
    rig_.step(any_node());
    if (rig_.ballot() != Ballot() && !rig_.undecided.empty() && random_.chance(0.3)) rig_.decide_one();
    if (rig_.letters.empty() || random_.chance(0.3)) return;
    if (random_.chance(0.05)) return rig_.lose_one();
    rig_.relay_one();
  }

  void disturb() {
    if (random_.chance(0.004)) rig_.promote(any_node(2), random_.below(3));
    if (random_.chance(0.03)) rig_.inform(any_node());
    if (random_.chance(0.003)) rig_.start_over(t2);
    if (random_.chance(0.01) && rig_.ballot() != Ballot()) rig_.tell_of_space(random_.chance(0.1));
    if (random_.chance(0.0005)) {
      rig_.lose_quorum();
      rig_.wait(450ms);
    }
    if (random_.chance(0.001)) {
      const sidecar::Register stale{random_.draw<sidecar::ClientId>()};
      rig_.letters.push_back({any_node(), {any_node(2), sidecar::encode_message(stale)}});
    }
  }

  void compare_states() {
    const EntryId applied = rig_.sidecar(t1).applied();
    if (applied == compared_ || applied != rig_.sidecar(t2).applied()) return;
    if (rig_.sidecar(t1).committed_state() == nullptr || rig_.sidecar(t2).committed_state() == nullptr) return;
    REQUIRE(rig_.state(t1) == rig_.state(t2));
    compared_ = applied;
  }

  sim::SeededRandomness random_;
  Rig rig_;
  std::vector<User> users_;
  std::set<int64_t> counts_;
  int64_t highest_ = 0;
  int64_t uncertain_ = 0;
  EntryId compared_;
};

TEST_CASE("under random faults, increments count once, reads are fresh and states agree") {
  const uint64_t seed = GENERATE(range(1U, 31U));
  CAPTURE(seed);
  RandomRun(seed).run(6000);
}

}  // namespace
}  // namespace sherd::test
