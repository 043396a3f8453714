#include "sidecar/state/memberships.hpp"

namespace sherd::sidecar {
namespace {

std::string name_of(const Caller& caller) { return std::string(text_of(encode(caller).view())); }
std::string record_of(const Caller& caller) { return '@' + name_of(caller); }
Caller caller_named(std::string_view name) { return decode<Caller>(bytes_of(name)).value(); }

}  // namespace

std::string watch_group(DatabaseId database, std::string_view key) {
  return std::string{'k', static_cast<char>(database)}.append(key);
}

std::optional<KeyName> key_watched_by(std::string_view group) {
  if (!group.starts_with('k')) return std::nullopt;
  return KeyName{static_cast<uint8_t>(group[1]), std::string(group.substr(2))};
}

const Collection* Memberships::find(std::string_view key) const {
  const Item* item = draft_.keyspace()[database_].find(key);
  return item == nullptr ? nullptr : &item->collection();
}

void Memberships::join(const Caller& caller, std::string_view group) {
  if (draft_.put_element(database_, record_of(caller), Type::set, {group})) {
    draft_.put_element(database_, group, Type::set, {name_of(caller)});
  }
}

void Memberships::leave(const Caller& caller, std::string_view group) {
  draft_.erase_element(database_, group, name_of(caller));
  draft_.erase_element(database_, record_of(caller), group);
}

void Memberships::leave_all(const Caller& caller) {
  for (const std::string& group : groups_of(caller)) draft_.erase_element(database_, group, name_of(caller));
  draft_.erase(database_, record_of(caller));
}

void Memberships::leave_all_but(const Sessions& sessions) {
  std::vector<Caller> gone;
  draft_.keyspace()[database_].for_each([&](const Item& item) {
    if (!item.key().starts_with('@')) return;
    const Caller caller = caller_named(item.key().substr(1));
    if (sessions.find(caller.session) == nullptr) gone.push_back(caller);
  });
  // The rest go at the next registration.
  for (size_t index = 0; index < gone.size() && draft_.change().size() < limits::value_bytes; ++index) {
    leave_all(gone[index]);
  }
}

std::vector<std::string> Memberships::groups_of(const Caller& caller) const {
  std::vector<std::string> groups;
  if (const Collection* joined = find(record_of(caller))) {
    joined->walk(0, [&](const Element& group) { return groups.emplace_back(group.name), true; });
  }
  return groups;
}

bool Memberships::holds(std::string_view group, const Caller& caller) const {
  const Collection* callers = find(group);
  return callers != nullptr && callers->find(name_of(caller));
}

size_t Memberships::count(std::string_view group) const {
  const Collection* callers = find(group);
  return callers == nullptr ? 0 : callers->size();
}

std::vector<Caller> Memberships::members(std::string_view group) const {
  std::vector<Caller> callers;
  if (const Collection* names = find(group)) {
    names->walk(0, [&](const Element& member) { return callers.push_back(caller_named(member.name)), true; });
  }
  return callers;
}

}  // namespace sherd::sidecar
