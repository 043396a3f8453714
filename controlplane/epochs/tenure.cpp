#include "controlplane/epochs/tenure.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "controlplane/log/data_folder.hpp"

namespace sherd {
namespace {

Tenure decode_tenure(const std::optional<Bytes>& record, const std::string& path) {
  if (!record) {
    throw Error(
        "{} is damaged, and so is its second copy. This node must not vote again: `sherd member replace` makes a new "
        "one",
        path);
  }
  Reader reader(*record);
  read_format_version(reader, path);
  auto tenure = reader.read<Tenure>();
  if (!reader.finished() || (tenure.charter && !well_formed(*tenure.charter))) {
    throw Error("{} does not describe an epoch of a Sherd cluster; check the data folder's path", path);
  }
  return tenure;
}

}  // namespace

void format_joining_folder(BlockDevice& folder, const ClusterId& cluster, const FolderId& id) {
  require_empty(folder);
  write_tenure(folder, {cluster, id});
  retire_identity(folder);
}

std::optional<Tenure> read_tenure(BlockDevice& folder) {
  if (std::ranges::count(folder.list(), tenure_file, &FileInfo::name) == 0) return std::nullopt;
  return decode_tenure(read_either_copy(folder, tenure_file), folder.path_of(tenure_file));
}

Tenure parse_tenure(ByteView file, const std::string& path) { return decode_tenure(open_either_copy(file), path); }

void write_tenure(BlockDevice& folder, const Tenure& tenure) {
  Buffer record = begin_record(disk_format_version);
  Writer{record}(tenure);
  replace_record(folder, tenure_file, Bytes(std::move(record)));
}

}  // namespace sherd
