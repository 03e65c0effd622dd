#include "client/workloads.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

namespace rowstash::bench {
namespace {

/// A warm-up reads each key twice, a block at a time: a cache may stop filling what is never read again.
constexpr std::uint64_t warm_block = 64;

std::uint64_t warm_up_length(std::size_t keys) {
  return keys < warm_block ? 2 * keys : (keys + warm_block - 1) / warm_block * warm_block * 2;
}

std::uint64_t warm_up_key(std::uint64_t place, std::size_t keys) {
  return (place / (2 * warm_block) * warm_block + place % warm_block) % keys;
}

Workload::Traffic with_warm_up(Workload::Traffic shape, std::size_t keys) {
  shape.warm_up = warm_up_length(keys);
  return shape;
}

std::uint64_t read_number(wire::Reader& row) {
  const auto text = row.lenenc_string();
  std::uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

void create_items(LoadConnection& server) {
  server.query(
      "CREATE TABLE items (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, name VARCHAR(200) NOT NULL)");
  server.query(fmt::format("INSERT INTO items SELECT seq, 0, LEFT(SHA2(seq, 512), 108) FROM seq_0_to_{}",
                           item_count - 1));
}

std::string item_query(std::string_view id) {
  return fmt::format("SELECT id, version, name FROM items WHERE id = {}", id);
}

std::vector<std::string> item_reads(std::size_t count) {
  std::vector<std::string> commands(count);
  for (std::size_t id = 0; id < count; ++id) commands[id] = query_command(item_query(std::to_string(id)));
  return commands;
}

FixedReads::FixedReads(const Endpoint& server, std::vector<std::string> commands, Traffic shape, double skew)
    : Workload(with_warm_up(std::move(shape), commands.size())),
      commands_(std::move(commands)),
      order_(1 << 20) {
  LoadConnection connection(server);
  if (!this->shape().prepared.empty()) connection.command(prepare_command(this->shape().prepared));
  std::vector<double> weights;
  for (const auto& command : commands_) {
    expected_.emplace_back(connection.command(command).rows());
    weights.push_back(std::pow(static_cast<double>(expected_.size()), -skew));
  }
  std::mt19937_64 random(1);
  std::discrete_distribution<std::uint32_t> pick(weights.begin(), weights.end());
  for (auto& key : order_) key = pick(random);
}

void FixedReads::next(Sending& request) {
  request.key =
      request.warming ? warm_up_key(*request.warming, commands_.size()) : order_[place_++ % order_.size()];
  request.command = commands_[request.key];
}

bool FixedReads::check(const Sending& request, const RawReply& reply, Clock::duration /*latency*/) {
  return reply.rows() == expected_[request.key];
}

ItemTraffic::ItemTraffic(const Endpoint& server, Mix mix)
    : Workload(with_warm_up({.connections = mix.connections}, mix.writes == 1 ? 0 : mix.keys)),
      mix_(mix),
      reads_(item_reads(mix.keys)),
      acknowledged_(mix.keys),
      counter_(static_cast<std::uint64_t>(
          LoadConnection(server).query("SELECT MAX(version) FROM items").number())) {}

void ItemTraffic::next(Sending& request) {
  request.key = request.warming ? warm_up_key(*request.warming, mix_.keys) : random_() % mix_.keys;
  request.is_read = request.warming || !std::bernoulli_distribution(mix_.writes)(random_);
  request.version = request.is_read ? acknowledged_[request.key] : ++counter_;
  if (request.is_read && !mix_.never_repeat) {
    request.command = reads_[request.key];
    return;
  }
  // GREATEST, because two writes to one row may reach the server in either order.
  request.text =
      request.is_read
          ? fmt::format("{} AND version < {}", reads_[request.key], ++counter_)
          : query_command(fmt::format("UPDATE items SET version = GREATEST(version, {}) WHERE id = {}",
                                      request.version, request.key));
  request.command = request.text;
}

bool ItemTraffic::check(const Sending& request, const RawReply& reply, Clock::duration /*latency*/) {
  if (!request.is_read) {
    acknowledged_[request.key] = std::max(acknowledged_[request.key], request.version);
    return true;
  }
  wire::Reader row(reply.rows());
  row.bytes(wire::header_size);
  const std::uint64_t id = read_number(row);
  return reply.row_count == 1 && id == request.key && read_number(row) >= request.version;
}

}  // namespace rowstash::bench
