#include "ranking/sets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "cache/entry.hpp"
#include "ranking/scripts.hpp"

namespace rowstash::ranking {
namespace {

/// Above the size of any set, and small enough for Lua to add exactly.
constexpr std::uint64_t beyond_any_rank = std::uint64_t{1} << 40;

std::string bound_word(const std::optional<ScoreBound>& bound) {
  if (!bound) return {};
  return (bound->is_open ? "(" : "") + (bound->score ? fmt::format("{}", *bound->score) : "@");
}

std::string_view ties_word(const SetQuery& query) {
  if (!query.page) return "";
  if (query.ties == Ties::unknown) return "unknown";
  return (query.ties == Ties::descending_keys) == query.descending ? "same" : "opposite";
}

/// Gives false if the order of some members is the server's to choose.
bool put_in_order(std::vector<Member>& page, const SetQuery& query) {
  std::sort(page.begin(), page.end(), [&](const Member& a, const Member& b) {
    if (a.score != b.score) return (a.score > b.score) == query.descending;
    return query.ties == Ties::descending_keys ? b.name < a.name : a.name < b.name;
  });
  const auto tied = [](const Member& a, const Member& b) { return a.score == b.score; };
  return query.ties != Ties::unknown || std::adjacent_find(page.begin(), page.end(), tied) == page.end();
}

}  // namespace

std::string SetsState::text() const {
  return fmt::format("{} {} {} {} {} {}", writer, turn, life, position, horizon, signature);
}

std::optional<SetsState> SetsState::parse(std::string_view text) {
  SetsState state;
  const char* next = text.data();
  const char* const end = next + text.size();
  for (std::uint64_t* number : {&state.writer, &state.turn, &state.life, &state.position, &state.horizon}) {
    const auto read = std::from_chars(next, end, *number);
    if (read.ec != std::errc{} || read.ptr == end || *read.ptr != ' ') return std::nullopt;
    next = read.ptr + 1;
  }
  state.signature.assign(next, end);
  return state;
}

Sets::Sets(redis::Client& redis, std::string_view server_identity, const policy::Ranking& ranking)
    : redis_(redis) {
  std::string name(server_identity);
  for (const std::string* part : {&ranking.table.schema, &ranking.table.name, &ranking.score, &ranking.group})
    wire::put_lenenc_string(name, *part);
  key_ =
      fmt::format("rowstash:v1:ranking:{{{}}}", cache::result_id(name, policy::Hash::sha256).substr(0, 32));
}

io::Task<Found> Sets::find(const SetQuery& query) {
  static const redis::Script script{std::string(lua::find)};
  const shortcut::RowRange window = query.page.value_or(shortcut::RowRange{});
  auto command = redis::RedisCommand::on_whole_slot(script, key_);
  command.add(query.group.name).add(query.group.spelling).add(unclear_group);
  command.add(bound_word(query.lower)).add(bound_word(query.upper));
  command.add(query.member).add(query.member_may_lack ? "1" : "0");
  command.add(ties_word(query)).add(query.descending ? "1" : "0");
  for (const std::uint64_t number : {window.offset, window.count, max_page_members})
    command.add(static_cast<std::int64_t>(std::min(number, beyond_any_rank)));
  redis::Reply reply = co_await redis_.call(std::move(command));

  Found found;
  auto& parts = reply.elements;
  if (!parts.empty()) found.state = SetsState::parse(parts[0].text);
  if (parts.size() < 2) co_return found;
  found.count = static_cast<std::uint64_t>(parts[1].integer);
  for (redis::Reply& range : std::span(parts).subspan(2)) {
    for (std::size_t i = 0; i + 1 < range.elements.size(); i += 2) {
      Member& member = found.page.emplace_back(Member{std::move(range.elements[i].text)});
      const std::string& score = range.elements[i + 1].text;
      if (std::from_chars(score.data(), score.data() + score.size(), member.score).ec != std::errc{})
        co_return found;
    }
  }
  found.is_exact = put_in_order(found.page, query);
  co_return found;
}

}  // namespace rowstash::ranking
