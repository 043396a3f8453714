#include "sidecar/dialogue/waiter.hpp"

#include "sidecar/command_list.hpp"

namespace sherd::sidecar {

Waiter::Waiter(Commons& commons, const Client& client, const Command& command, Arguments arguments, Instant gives_up_at)
    : commons_(commons), connection_(client.id), command_(list_of(arguments)), gives_up_at_(gives_up_at) {
  for (std::string& awaited : awaited_by(command, arguments, client.database)) {
    std::list<Waiter*>& line = commons_.lines[awaited];
    places_.emplace_back(std::move(awaited), line.insert(line.end(), this));
  }
}

Waiter::~Waiter() {
  // Unless it slept undisturbed, it may have used up the stir that the line was owed, and left elements behind.
  const bool owes_a_stir = stirred_ || !asleep();
  for (const auto& [awaited, place] : places_) {
    const auto line = commons_.lines.find(awaited);
    const bool was_first = place == line->second.begin();
    line->second.erase(place);
    if (line->second.empty()) {
      commons_.lines.erase(line);
    } else if (was_first && owes_a_stir) {
      line->second.front()->stir();
    }
  }
}

void Waiter::stir_first(Commons& commons, const std::string& awaited) {
  if (const auto line = commons.lines.find(awaited); line != commons.lines.end()) line->second.front()->stir();
}

void Waiter::stir_every_first(Commons& commons) {
  for (auto& [awaited, line] : commons.lines) line.front()->stir();
}

void Waiter::stir() {
  stirred_ = true;
  commons_.wake(connection_);
}

Solo Waiter::ask() {
  stirred_ = false;
  asks_again_at_ = never;
  return {.command = command_, .waiting = has_slept_};
}

void Waiter::sleep(Instant now) {
  has_slept_ = true;
  asks_again_at_ = now + longest_sleep;
}

}  // namespace sherd::sidecar
