#include "sidecar/spelling.hpp"

#include <fmt/core.h>

#include "sidecar/state/stream.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t command_elements = 1024;
constexpr size_t command_bytes = 256 * KiB;

class Speller {
 public:
  Speller(const State& state, const std::function<Bytes(const ExtentPlace&)>& read_extent,
          const std::function<void(Arguments)>& emit)
      : state_(state), read_extent_(read_extent), emit_(emit) {}

  void database(DatabaseId number) const {
    if (state_.keyspace[number].size() == 0) return;
    if (number != 0) say({"SELECT", std::to_string(number)});
    state_.keyspace[number].for_each([&](const Item& item) {
      item.type() == Type::string ? say({"SET", item.key(), item.value()}) : collection(item);
      if (item.expires_at() != no_expiry) say({"PEXPIREAT", item.key(), std::to_string(item.expires_at())});
    });
  }

  void scripts() const {
    state_.keyspace[records::scripts].for_each([&](const Item& script) { say({"SCRIPT", "LOAD", script.value()}); });
  }

  /// A stream that exists already has a writer, or another position, so it refuses all of this.
  void stream(std::string_view name) const {
    const StreamView view(state_.keyspace, name);
    const StreamHead head = view.head().value();
    say({"STREAM.CREATE", name, std::to_string(head.last + 1 - view.count(StreamPart::records))});
    extents(view.list(StreamPart::records), "STREAM.APPEND", name);
    extents(view.list(StreamPart::snapshot), "STREAM.STAGE", name);
    if (head.snapshot == 0) return;
    say({"STREAM.SNAPSHOT", name, "0", std::to_string(head.snapshot_position),
         std::to_string(view.count(StreamPart::snapshot))});
  }

 private:
  void say(std::initializer_list<std::string_view> words) const { emit_({words.begin(), words.size()}); }

  void collection(const Item& item) const {
    constexpr std::array<std::string_view, 5> adders{"", "HSET", "RPUSH", "SADD", "ZADD"};
    const Type type = item.type();
    say({"DEL", item.key()});
    std::vector<std::string_view> words{adders.at(static_cast<size_t>(type)), item.key()};
    std::deque<std::string> scores;
    size_t bytes = 0;
    const auto flush = [&] {
      if (words.size() > 2) emit_(words);
      words.resize(2);
      scores.clear();
      bytes = 0;
    };
    item.collection().walk(0, [&](const Element& element) {
      bytes += element.name.size() + element.value.size();
      if (bytes > command_bytes || words.size() > command_elements) flush();
      if (type == Type::sorted_set) words.push_back(scores.emplace_back(fmt::format("{}", element.score())));
      if (type != Type::list) words.push_back(element.name);
      if (type == Type::list || type == Type::hash) words.push_back(element.value);
      return true;
    });
    flush();
  }

  void extents(const Collection* list, std::string_view verb, std::string_view name) const {
    if (list == nullptr) return;
    list->walk(0, [&](const Element& element) {
      const ExtentPlace* place = state_.extents.find(ExtentName::in(element).id);
      SHERD_ASSERT(place != nullptr);
      say({verb, name, "0", std::to_string(element.label()), text_of(read_extent_(*place).view())});
      return true;
    });
  }

  const State& state_;
  const std::function<Bytes(const ExtentPlace&)>& read_extent_;
  const std::function<void(Arguments)>& emit_;
};

}  // namespace

void spell_out(const State& state, const std::function<Bytes(const ExtentPlace&)>& read_extent,
               const std::function<void(Arguments)>& emit) {
  const Speller speller(state, read_extent, emit);
  for (DatabaseId number = 0; number < limits::databases; ++number) speller.database(number);
  speller.scripts();
  for (const std::string_view name : stream_names(state.keyspace)) speller.stream(name);
}

}  // namespace sherd::sidecar
