#include <fmt/core.h>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/extent_reader.hpp"
#include "sidecar/state/stream.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t read_bytes = 2 * MiB;
/// That one command appends or trims. More would keep the leader from its followers for too long.
constexpr size_t most_records = 32 * 1024;

/// One command's dealings with the stream that it names. Whatever returns false or nothing has replied.
class StreamCall {
 public:
  explicit StreamCall(KeyspaceCall& call)
      : call_(call), keys_(call.keys.in(records::streams)), view(call.keys.draft.keyspace(), call.arguments[1]) {}

  bool refuse(std::string_view error) const { return call_.reply.error(error), false; }

  bool parse(size_t index, uint64_t& number) const {
    const int64_t parsed = resp::parse_integer(call_.arguments[index]).value_or(-1);
    number = static_cast<uint64_t>(parsed);
    return parsed >= 0 || refuse(integer_error);
  }

  bool has_valid_name() const {
    return call_.arguments[1].size() <= limits::stream_name_bytes ||
           refuse(fmt::format("ERR stream name is too long: the limit is {} bytes", limits::stream_name_bytes));
  }

  bool fits(Arguments data) const {
    if (data.size() > most_records)
      return refuse(fmt::format("ERR too many records at once: the limit is {}", most_records));
    return std::ranges::all_of(data, [](std::string_view each) { return each.size() <= limits::record_bytes; }) ||
           refuse(fmt::format("ERR record is too long: the limit is {} bytes", limits::record_bytes));
  }

  bool load_as_reader() {
    const std::optional<StreamHead> found = view.head();
    head = found.value_or(StreamHead());
    return found || refuse("NOSTREAM there is no such stream");
  }

  /// The token follows the name.
  bool load_as_writer() {
    uint64_t token = 0;
    if (!parse(2, token)) return false;
    const std::optional<StreamHead> found = view.head();
    if (!found) return refuse("FENCED the stream has been deleted");
    head = *found;
    return head.writer == token || refuse("FENCED another writer has opened the stream");
  }

  uint64_t first() const { return head.last + 1 - view.count(StreamPart::records); }
  uint64_t next_number() const { return keys_.draft.count_up(records::streams, stream_numbers_key); }
  void save() const { keys_.put(view.key(StreamPart::head), text_of(encode(head).view())); }

  void add(StreamPart part, uint64_t label, std::string_view data) const {
    const ExtentName name{keys_.draft.put_extent(bytes_of(data)), static_cast<uint32_t>(data.size())};
    keys_.put_element(view.key(part), Type::list, {Word(label), text_of(encode(name).view())});
  }

  void trim_first() {
    const Element first = view.list(StreamPart::records)->at(0);
    const ExtentName name = ExtentName::in(first);
    keys_.erase_element(view.key(StreamPart::records), first.name);
    keys_.draft.erase_extent(name.id);
    head.record_bytes -= name.size;
  }
  void drop(StreamPart part) const { drop_extents(keys_.draft, view.key(part)); }

  void promote_staged() {
    drop(StreamPart::snapshot);
    head.snapshot_bytes = 0;
    const Item* staged = keys_.find(view.key(StreamPart::staged));
    if (staged == nullptr) return;
    staged->collection().walk(
        0, [&](const Element& part) { return head.snapshot_bytes += ExtentName::in(part).size, true; });
    keys_.draft.move(records::streams, *staged, records::streams, view.key(StreamPart::snapshot));
  }

  void erase() const {
    for (const StreamPart part : {StreamPart::records, StreamPart::snapshot, StreamPart::staged}) drop(part);
    keys_.erase(view.key(StreamPart::head));
  }

  /// As many as are at hand, up to `count`, and it asks for those that follow. If none is, the call is deferred.
  std::vector<Bytes> recall(StreamPart part, size_t rank, uint64_t count) const {
    ExtentReader& reader = call_.occasion.facilities.extents;
    std::vector<Bytes> found;
    std::vector<ExtentId> ahead;
    size_t found_bytes = 0;
    size_t ahead_bytes = 0;
    view.list(part)->walk(rank, [&](const Element& element) {
      const ExtentName name = ExtentName::in(element);
      const Bytes* bytes =
          ahead.empty() && found.size() < count && found_bytes < read_bytes ? reader.find(name.id) : nullptr;
      if (bytes != nullptr) {
        found.push_back(*bytes);
        found_bytes += name.size + sizeof name;
        return true;
      }
      ahead.push_back(name.id);
      ahead_bytes += name.size;
      return ahead_bytes < ExtentReader::read_ahead_bytes && ahead.size() < ExtentReader::read_ahead_extents;
    });
    reader.ask(ahead);
    call_.deferred = found.empty();
    return found;
  }

  void describe() const {
    const std::array<std::pair<std::string_view, uint64_t>, 8> facts{
        {{"writer", head.writer},
         {"first", first()},
         {"last", head.last},
         {"record-bytes", head.record_bytes},
         {"snapshot", head.snapshot},
         {"snapshot-position", head.snapshot_position},
         {"snapshot-parts", view.count(StreamPart::snapshot)},
         {"snapshot-bytes", head.snapshot_bytes}}};
    call_.reply.map(facts.size());
    for (const auto& [name, value] : facts) {
      call_.reply.bulk(name);
      call_.reply.count(value);
    }
  }

 private:
  KeyspaceCall& call_;
  Keys keys_;

 public:
  StreamView view;
  StreamHead head;
};

void open(KeyspaceCall& call) {
  StreamCall stream(call);
  if (!stream.has_valid_name()) return;
  const std::optional<StreamHead> found = stream.view.head();
  if (!found && call.out_of_memory()) return call.reply.error(memory_error);
  stream.head = found.value_or(StreamHead());
  stream.head.writer = stream.next_number();
  stream.drop(StreamPart::staged);
  stream.save();
  stream.describe();
}

void create(KeyspaceCall& call) {
  StreamCall stream(call);
  uint64_t first = 0;
  if (!stream.has_valid_name() || !stream.parse(2, first)) return;
  if (first == 0 || first > INT64_MAX / 2) return call.reply.error(integer_error);
  if (stream.view.head()) return call.reply.error("BUSYKEY that stream exists already");
  stream.head.last = stream.head.snapshot_position = first - 1;
  stream.save();
  call.reply.ok();
}

void append(KeyspaceCall& call) {
  StreamCall stream(call);
  const Arguments records = call.arguments.subspan(4);
  uint64_t position = 0;
  if (!stream.parse(3, position) || !stream.fits(records) || !stream.load_as_writer()) return;
  if (position != stream.head.last + 1) {
    return call.reply.error(fmt::format("POSITION the next record is {}", stream.head.last + 1));
  }
  for (const std::string_view record : records) {
    if (call.exhausted()) return;
    stream.add(StreamPart::records, ++stream.head.last, record);
    stream.head.record_bytes += record.size();
  }
  stream.save();
  call.reply.count(stream.head.last);
}

void stage(KeyspaceCall& call) {
  StreamCall stream(call);
  uint64_t index = 0;
  if (!stream.parse(3, index) || !stream.fits(call.arguments.subspan(4)) || !stream.load_as_writer()) return;
  if (index == 0) stream.drop(StreamPart::staged);
  if (const size_t next = stream.view.count(StreamPart::staged); index != next) {
    return call.reply.error(fmt::format("POSITION the next part is {}", next));
  }
  stream.add(StreamPart::staged, index, call.arguments[4]);
  call.reply.ok();
}

void snapshot(KeyspaceCall& call) {
  StreamCall stream(call);
  uint64_t position = 0;
  uint64_t parts = 0;
  if (!stream.parse(3, position) || !stream.parse(4, parts) || !stream.load_as_writer()) return;
  if (const size_t staged = stream.view.count(StreamPart::staged); parts != staged) {
    return call.reply.error(fmt::format("POSITION {} parts are staged", staged));
  }
  if (position + 1 < stream.first() || position > stream.head.last) {
    return call.reply.error(
        fmt::format("POSITION a snapshot must be as of a record from {} to {}", stream.first() - 1, stream.head.last));
  }
  stream.promote_staged();
  stream.head.snapshot = stream.next_number();
  stream.head.snapshot_position = position;
  stream.save();
  call.reply.count(stream.head.snapshot);
}

void trim(KeyspaceCall& call) {
  StreamCall stream(call);
  uint64_t position = 0;
  if (!stream.parse(3, position) || !stream.load_as_writer()) return;
  if (position > stream.head.snapshot_position) {
    return call.reply.error(
        fmt::format("POSITION the snapshot covers only the records up to {}", stream.head.snapshot_position));
  }
  const size_t count = std::min(most_records, position + 1 - std::min(position + 1, stream.first()));
  for (size_t trimmed = 0; trimmed < count && !call.exhausted(); ++trimmed) stream.trim_first();
  stream.save();
  call.reply.count(count);
}

void erase(KeyspaceCall& call) {
  StreamCall stream(call);
  if (call.arguments.size() > 3) return call.reply.error(syntax_error);
  if (!stream.view.head()) return call.reply.integer(0);
  if (call.arguments.size() == 3 && !stream.load_as_writer()) return;
  stream.erase();
  call.reply.integer(1);
}

void info(KeyspaceCall& call) {
  StreamCall stream(call);
  if (!stream.view.head()) return call.reply.null();
  if (stream.load_as_reader()) stream.describe();
}

void read(KeyspaceCall& call) {
  StreamCall stream(call);
  uint64_t position = 0;
  uint64_t count = 0;
  if (!stream.parse(2, position) || !stream.parse(3, count)) return;
  if (position == 0 || count == 0) return call.reply.error("ERR the position and the count must be positive");
  if (!stream.load_as_reader()) return;
  if (position < stream.first()) return call.reply.error(fmt::format("TRIMMED the first record is {}", stream.first()));
  if (position > stream.head.last) return call.reply.array(0);
  const std::vector<Bytes> records = stream.recall(StreamPart::records, position - stream.first(), count);
  if (call.deferred) return;
  call.reply.array(records.size());
  for (const Bytes& record : records) call.reply.bulk(text_of(record.view()));
}

void part(KeyspaceCall& call) {
  StreamCall stream(call);
  uint64_t id = 0;
  uint64_t index = 0;
  if (!stream.parse(2, id) || !stream.parse(3, index) || !stream.load_as_reader()) return;
  if (id != stream.head.snapshot) return call.reply.error("TRIMMED that is not the stream's snapshot");
  if (const size_t parts = stream.view.count(StreamPart::snapshot); index >= parts) {
    return call.reply.error(fmt::format("POSITION the snapshot has {} parts", parts));
  }
  const std::vector<Bytes> parts = stream.recall(StreamPart::snapshot, index, 1);
  if (!call.deferred) call.reply.bulk(text_of(parts.front().view()));
}

void list(KeyspaceCall& call) {
  if (call.arguments.size() > 2) return call.reply.error(syntax_error);
  const std::string_view prefix = call.arguments.size() == 2 ? call.arguments[1] : "";
  std::vector<std::string_view> names = stream_names(call.keys.draft.keyspace());
  std::erase_if(names, [&](std::string_view name) {
    return !name.starts_with(prefix) || !call.occasion.origin.rights.may_name(name);
  });
  call.reply.array(names.size());
  for (const std::string_view name : names) call.reply.bulk(name);
}

using enum Command::Flag;

constexpr unsigned alone = no_script | no_multi | other_names;
constexpr auto rows = std::to_array<Command>({
    {"stream.append", -5, alone | write | deny_oom, one_key, append, "Append records"},
    {"stream.create", 3, alone | write | deny_oom, one_key, create, "Make a stream that starts at a position"},
    {"stream.delete", -2, alone | write, one_key, erase, "Remove a stream"},
    {"stream.info", 2, alone | readonly | fast, one_key, info, "Describe a stream"},
    {"stream.list", -1, alone | readonly | checks_rights, no_keys, list, "Name the streams"},
    {"stream.open", 2, alone | write, one_key, open, "Become a stream's writer"},
    {"stream.part", 4, alone | readonly | recalls, one_key, part, "Read a part of the snapshot"},
    {"stream.read", 4, alone | readonly | recalls, one_key, read, "Read records"},
    {"stream.snapshot", 5, alone | write, one_key, snapshot, "Make the staged parts the snapshot"},
    // A snapshot is how a stream gives memory back, so the cap does not stop one.
    {"stream.stage", 5, alone | write, one_key, stage, "Add a part to the coming snapshot"},
    {"stream.trim", 4, alone | write, one_key, trim, "Drop records that the snapshot covers"},
});

}  // namespace

Family stream_commands() { return {"module", rows}; }

}  // namespace sherd::sidecar
