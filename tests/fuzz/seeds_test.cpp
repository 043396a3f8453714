#include <catch2/catch.hpp>

#include "base/log.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {

TEST_CASE("every seed gets past its parser's checks, and some cut short do not") {
  log::configure("fuzz", log::Level::off);
  for (const Target& target : targets()) {
    size_t number = 0;
    size_t refused = 0;
    for (const Bytes& seed : target.seeds()) {
      ++number;
      CAPTURE(target.name, number);
      CHECK(target.run(seed.view()));
      for (size_t size = 0; size < seed.size(); size += 1 + seed.size() / 16) {
        if (!target.run(seed.view().first(size))) ++refused;
      }
    }
    CAPTURE(target.name);
    CHECK(refused != 0);
  }
}

}  // namespace sherd::fuzz
