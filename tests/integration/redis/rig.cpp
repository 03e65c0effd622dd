#include "rig.hpp"

#include "policy/values.hpp"

namespace rowstash::test {

Rig::Rig(const std::string& url, policy::Duration timeout, const policy::Tls& tls)
    : client(policy::parse_redis_url(url), tls, timeout) {}

redis::RedisCommand Rig::command_of(std::initializer_list<std::string_view> words) {
  redis::RedisCommand command(*words.begin());
  for (const std::string_view word : std::span(words).subspan(1)) command.add(word);
  if (words.size() > 1) command.route(words.begin()[1]);
  return command;
}

bool Rig::recovers(std::string_view key) {
  return eventually([&] { return !call({"SET", key, "1"}).failed(); });
}

bool Rig::fill(const cache::Entry& entry, policy::Layout layout) {
  const store::Counts before = store.counts();
  post([&] { store.fill(std::make_shared<cache::Entry>(entry), layout); });
  return eventually([&] {
           return store.counts().fills + store.counts().dropped_fills > before.fills + before.dropped_fills;
         }) &&
         store.counts().fills > before.fills;
}

RedisServer& empty_redis() {
  static RedisServer server;
  server.command({"FLUSHALL"});
  server.command({"CONFIG", "RESETSTAT"});
  return server;
}

cache::Entry entry_of(const std::string& key, const std::vector<TestColumn>& columns,
                      const std::vector<std::vector<wire::Cell>>& rows, bool binary) {
  cache::Entry entry{
      .key = key, .stamp = {7, 42}, .created = cache::Clock::now(), .cost = std::chrono::microseconds(1234)};
  entry.expires = entry.created + std::chrono::minutes(10);
  wire::ResultSet& result = entry.result;
  result = {.binary = binary,
            .column_count = static_cast<std::uint32_t>(columns.size()),
            .head_warnings = 1,
            .warnings = 2,
            .status = 0x22};
  std::string payload;
  std::uint8_t sequence = 1;
  wire::put_lenenc(payload, columns.size());
  wire::put_frame(result.head, sequence++, payload);
  for (const TestColumn& column : columns) {
    payload.clear();
    for (const char* name : {"def", "shop", "t", "t", column.name.c_str(), ""})
      wire::put_lenenc_string(payload, name);
    wire::put_fixed(payload, 0x0C, 7);  // The size of the rest, then no collation and no length.
    wire::put_fixed(payload, static_cast<std::uint8_t>(column.type), 1);
    wire::put_fixed(payload, column.is_unsigned ? 0x20 : 0, 5);
    wire::put_frame(result.head, sequence++, payload);
  }
  const auto definitions = result.columns();
  for (const auto& row : rows) result.add_row(wire::encode_row(row, definitions, binary));
  return entry;
}

cache::Entry numbered_entry(const std::string& key, std::size_t rows, std::size_t first) {
  cache::Entry entry = entry_of(key, {{"id"}, {"name"}}, {});
  for (std::size_t id = first; id < first + rows; ++id) {
    std::string payload;
    wire::put_lenenc_string(payload, std::to_string(id));
    wire::put_lenenc_string(payload, "item " + std::to_string(id));
    entry.result.add_row(payload);
  }
  return entry;
}

}  // namespace rowstash::test
