#include "store/meta.hpp"

#include <xxhash.h>

namespace rowstash::store {
namespace {

template <typename Duration>
std::uint64_t whole_milliseconds(Duration duration) {
  return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::milliseconds>(duration).count());
}

void put_diagnostics(std::string& out, const cache::Diagnostics& diagnostics) {
  wire::put_lenenc(out, diagnostics.rows_not_sent);
  const wire::ResultSet* list = diagnostics.warnings.get();
  wire::put_lenenc(out, list != nullptr ? list->column_count : 0);
  if (list == nullptr) return;
  for (const std::uint32_t number :
       {list->row_count, std::uint32_t{list->head_warnings}, std::uint32_t{list->warnings}})
    wire::put_lenenc(out, number);
  wire::put_lenenc_string(out, list->head);
  wire::put_lenenc_string(out, list->rows);
}

cache::Diagnostics read_diagnostics(wire::Reader& in) {
  cache::Diagnostics diagnostics{in.lenenc()};
  wire::ResultSet list{.column_count = static_cast<std::uint32_t>(in.lenenc())};
  if (list.column_count == 0) return diagnostics;
  list.row_count = static_cast<std::uint32_t>(in.lenenc());
  for (std::uint16_t* number : {&list.head_warnings, &list.warnings})
    *number = static_cast<std::uint16_t>(in.lenenc());
  list.head = in.lenenc_string();
  list.rows = in.lenenc_string();
  diagnostics.warnings = std::make_shared<const wire::ResultSet>(std::move(list));
  return diagnostics;
}

}  // namespace

std::uint64_t put_meta(std::string& out, const cache::Entry& entry, policy::Layout layout) {
  const wire::ResultSet& result = entry.result;
  std::string fields;
  wire::put_fixed(fields, result.row_count, 4);  // First, where the script that reads rows looks for it.
  wire::put_fixed(fields, static_cast<std::uint8_t>(layout), 1);
  wire::put_lenenc_string(fields, entry.key);
  wire::put_fixed(fields, entry.stamp.life, 8);
  wire::put_fixed(fields, entry.stamp.position, 8);
  wire::put_lenenc(fields, whole_milliseconds(entry.expires - entry.created));
  wire::put_lenenc(fields, whole_milliseconds(WallClock::now().time_since_epoch() +
                                              (entry.expires - cache::Clock::now())));
  wire::put_lenenc(fields, static_cast<std::uint64_t>(entry.cost.count()));
  wire::put_fixed(fields, result.binary ? 1 : 0, 1);
  wire::put_fixed(fields, result.column_count, 4);
  for (const std::uint16_t number : {result.head_warnings, result.warnings, result.status})
    wire::put_fixed(fields, number, 2);
  put_diagnostics(fields, entry.diagnostics);
  fields.append(result.head);

  const std::uint64_t seed = checksum(fields, 0, 0);
  wire::put_fixed(out, fields.size(), 4);
  wire::put_fixed(out, seed, checksum_size);
  out.append(fields);
  return seed;
}

std::optional<Meta> parse_meta(std::string_view bytes, std::string_view key, policy::Layout layout) {
  Meta meta;
  wire::Reader whole(bytes);
  const std::uint32_t size = whole.u32();
  meta.seed = whole.u64();
  wire::Reader in(whole.bytes(size));
  meta.rest = whole.rest();
  if (!whole.ok() || checksum(in.rest(), 0, 0) != meta.seed) return std::nullopt;

  meta.row_count = in.u32();
  if (in.u8() != static_cast<std::uint8_t>(layout) || in.lenenc_string() != key) return std::nullopt;
  meta.entry = std::make_shared<cache::Entry>();
  cache::Entry& entry = *meta.entry;
  entry.key = key;
  entry.stamp.life = in.u64();
  entry.stamp.position = in.u64();
  meta.lifetime = std::chrono::milliseconds(in.lenenc());
  meta.expires = WallClock::time_point(std::chrono::milliseconds(in.lenenc()));
  entry.cost = std::chrono::microseconds(in.lenenc());
  entry.result.binary = in.u8() != 0;
  entry.result.column_count = in.u32();
  for (std::uint16_t* number : {&entry.result.head_warnings, &entry.result.warnings, &entry.result.status})
    *number = in.u16();
  entry.diagnostics = read_diagnostics(in);
  entry.result.head = in.rest();
  if (!in.ok()) return std::nullopt;
  return meta;
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed, std::uint64_t number) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed + number);
}

}  // namespace rowstash::store
