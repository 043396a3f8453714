#include "sidecar/commands/refusal.hpp"

namespace sherd::sidecar {

void refuse(std::string_view error) { throw Refusal{std::string(error)}; }

void limit_elements(size_t count) {
  if (count <= most_handled_elements) return;
  refuse("ERR command would take too long: the limit is " + std::to_string(most_handled_elements) +
         " elements added, removed or drawn; do it in parts. Nothing was changed");
}

void Effort::spend(size_t bytes) {
  if (bytes > left_) give_up();
  left_ -= bytes;
}

void Effort::give_up() {
  refuse("ERR command would take too long: the limit is " + std::to_string(most_bytes) +
         " bytes of work beyond reading its keys once. Nothing was changed");
}

}  // namespace sherd::sidecar
