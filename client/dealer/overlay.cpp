#include "client/dealer/overlay.hpp"

#include <algorithm>

namespace sherd::dealer {

using namespace partition;

namespace {

void load_into(Cell& cell, const Finding& finding) {
  cell.version = cell.unchanged_since = finding.version;
  cell.kind = finding.kind;
  if (finding.kind == Kind::absent) return;
  cell.type = finding.kind == Kind::integer ? Cell::Type::integer : Cell::Type::string;
  cell.integer = finding.integer;
  if (finding.kind == Kind::integer || (finding.kind == Kind::string && cell.need != Need::value)) return;

  cell.body = finding.body;
  const std::optional<Contents> contents = read_body(cell.body.bytes.view());
  if (!contents || contents->key != cell.key || (!contents->value && finding.kind != Kind::veiled)) {
    cell.type = Cell::Type::damaged;
    return;
  }
  // A stamp from before a restore may be ahead of this log, where a later write could be given the same version.
  if (contents->stamp != 0 && Version(contents->stamp) < finding.version)
    cell.unchanged_since = Version(contents->stamp);
  cell.text = contents->value.value_or("");
  cell.placeholder = !contents->value;
  if (cell.placeholder) cell.type = Cell::Type::absent;
}

bool is_veiled(const Cell& cell) {
  return cell.veils && (cell.type == Cell::Type::string || cell.type == Cell::Type::absent);
}

void add_step(Draft& draft, const Cell& cell) {
  const Version expected = cell.need == Need::nothing ? any_version : cell.version;
  if (is_veiled(cell)) {
    const auto value = cell.type == Cell::Type::string ? std::optional(cell.text) : std::nullopt;
    draft.add(cell.tag, Action::put_veiled, {cell.key, value, cell.written ? 0 : cell.unchanged_since.value}, expected);
  } else if (!cell.written) {
    if (cell.need != Need::nothing) draft.add(cell.tag, Action::check, expected);
  } else if (cell.type == Cell::Type::string) {
    draft.add(cell.tag, Action::put_string, {cell.key, cell.text}, expected);
  } else if (cell.type == Cell::Type::integer) {
    draft.add(cell.tag, Action::put_integer, {cell.key, ""}, expected);
    draft.secrets.push_back(*cell.integer);
  } else {
    // To erase what is absent raises no version, and a watcher must see that the key has come and gone.
    if (cell.kind == Kind::absent) draft.add(cell.tag, Action::put_string, {cell.key, ""}, expected);
    draft.add(cell.tag, Action::erase, expected);
  }
}

}  // namespace

void Cell::set(std::string_view value) {
  type = Type::string;
  text = value;
  written = true;
}

void Cell::set(Element value) {
  type = Type::integer;
  integer = value;
  written = true;
}

void Cell::erase() {
  type = Type::absent;
  written = true;
}

void Overlay::name(const Tag& tag, std::string_view key, Need need, bool veils) {
  const auto [place, fresh] = places_.try_emplace(tag, cells_.size());
  if (fresh) cells_.push_back({tag, key});
  Cell& cell = cells_[place->second];
  cell.need = std::max(cell.need, veils ? Need::value : need);
  cell.veils |= veils;
}

std::vector<Lookup> Overlay::lookups() const {
  std::vector<Lookup> lookups;
  lookups.reserve(cells_.size());
  for (const Cell& cell : cells_) {
    if (cell.need != Need::nothing) lookups.push_back({cell.tag, cell.need == Need::value});
  }
  return lookups;
}

void Overlay::fill(std::span<const Finding> findings) {
  size_t next = 0;
  for (Cell& cell : cells_) {
    if (cell.need != Need::nothing) load_into(cell, findings[next++]);
  }
}

Draft Overlay::draft(bool even_unchanged) const {
  Draft draft;
  if (!even_unchanged && std::ranges::none_of(cells_, [](const Cell& cell) { return cell.written || is_veiled(cell); }))
    return draft;
  for (const Cell& cell : cells_) add_step(draft, cell);
  draft.end_transaction();
  return draft;
}

}  // namespace sherd::dealer
