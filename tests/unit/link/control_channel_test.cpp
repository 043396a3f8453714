#include "link/control_channel.hpp"

#include <catch2/catch.hpp>

#include "base/codec.hpp"
#include "tests/sim/memory_stream.hpp"

namespace sherd {
namespace {

struct Joined {
  std::shared_ptr<sim::Wire> wire = std::make_shared<sim::Wire>();
  ControlChannel sender{std::make_unique<sim::MemoryStream>(wire, 0)};
  ControlChannel receiver{std::make_unique<sim::MemoryStream>(wire, 1)};
};

}  // namespace

TEST_CASE_METHOD(Joined, "messages of any size arrive whole and in order through a narrow stream") {
  wire->capacity = GENERATE(size_t{997}, 4 * MiB);
  receiver.set_frame_limit(4 * MiB);
  std::vector<std::string> sent;
  for (const size_t size : {size_t{0}, size_t{5}, 64 * KiB, size_t{1}, 3 * MiB, size_t{9}}) {
    sent.emplace_back(size, static_cast<char>('a' + sent.size()));
    sender.send(Relay{Bytes::copy_of(bytes_of(sent.back()))});
  }
  std::vector<std::string> received;
  for (int turn = 0; turn < 10'000 && received.size() < sent.size(); ++turn) {
    sender.flush();
    if (const auto message = receiver.receive())
      received.emplace_back(text_of(std::get<Relay>(*message).message.view()));
  }
  CHECK((received == sent));
  CHECK(sender.backlog() == 0);
}

TEST_CASE_METHOD(Joined, "a bad frame closes the channel with the reason") {
  Buffer frame;
  std::string reason;
  SECTION("too long") {
    Writer{frame}(uint32_t{1} << 31);
    reason = "the limit is";
  }
  SECTION("of no known type") {
    Writer{frame}(uint32_t{1}, uint8_t{200});
    reason = "malformed";
  }
  sender.stream().write(frame.view());
  CHECK_FALSE(receiver.receive());
  CHECK_THAT(receiver.closed(), Catch::Contains(reason));
}

}  // namespace sherd
