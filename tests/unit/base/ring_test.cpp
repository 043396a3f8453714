#include "base/ring.hpp"

#include <catch2/catch.hpp>
#include <thread>

#include "base/event_loop.hpp"

namespace sherd {
namespace {

class Polled final : public Stage {
 public:
  explicit Polled(std::function<bool()> work) : work_(std::move(work)) {}
  bool poll(Instant /*now*/) override { return work_(); }

 private:
  std::function<bool()> work_;
};

}  // namespace

TEST_CASE("a full ring refuses an item and leaves it whole") {
  Ring<std::unique_ptr<int>> ring(2);
  ring.push(std::make_unique<int>(1));
  ring.push(std::make_unique<int>(2));
  std::vector<std::unique_ptr<int>> waiting;
  waiting.push_back(std::make_unique<int>(3));
  CHECK_FALSE(ring.try_push(std::move(waiting.front())));
  CHECK(*ring.pop().value() == 1);
  CHECK(ring.try_push(std::move(waiting.front())));
  CHECK(*ring.pop().value() == 2);
  CHECK(*ring.pop().value() == 3);
  CHECK_FALSE(ring.pop());
}

TEST_CASE("two sleeping loops wake each other through a ring, and lose nothing") {
  constexpr int items = 50'000;
  const SystemClock clock;
  EventLoop producing(clock);
  EventLoop consuming(clock);
  Ring<int> ring(4);
  ring.connect(producing.doorbell(), consuming.doorbell());

  int sent = 0;
  Polled producer([&] {
    if (sent == items || !ring.try_push(sent)) return false;
    ++sent;
    return true;
  });
  int in_order = 0;
  Polled consumer([&] {
    const std::optional<int> item = ring.pop();
    if (item == in_order) ++in_order;
    if (item == items - 1) consuming.stop();
    return item.has_value();
  });
  producing.add(producer);
  consuming.add(consumer);

  std::thread thread([&] { producing.run(); });
  consuming.run();
  producing.stop();
  thread.join();
  CHECK(in_order == items);
}

}  // namespace sherd
