#include "sidecar/commands/refusal.hpp"

namespace sherd::sidecar {
namespace {

[[noreturn]] void refuse_past(size_t limit, const char* unit) {
  refuse("ERR command would take too long: the limit is " + std::to_string(limit) + " " + unit +
         ". Nothing was changed");
}

}  // namespace

void refuse(std::string_view error) { throw Refusal{std::string(error)}; }

void limit_edits(size_t elements) {
  if (elements > most_edited_elements) refuse_past(most_edited_elements, "elements added or removed");
}

void limit_gathering(size_t elements) {
  if (elements > most_gathered_elements) refuse_past(most_gathered_elements, "elements sorted, united or drawn");
}

void Effort::spend(size_t bytes) {
  if (bytes > left_) give_up();
  left_ -= bytes;
}

void Effort::give_up() { refuse_past(most_bytes, "bytes of work beyond reading its keys once"); }

}  // namespace sherd::sidecar
