#include "ranking/writer.hpp"

#include <algorithm>
#include "changes/invalidation.hpp"
#include "ranking/scripts.hpp"

namespace rowstash::ranking {
namespace {

/// A proxy whose work has stood still for this long is taken for dead. If it is not, its next write fails.
constexpr std::chrono::seconds patience{3};
constexpr policy::Duration write_timeout{2000};

}  // namespace

Writer::Writer(Sets& sets, io::Loop& loop) : sets_(sets), loop_(loop), id_(changes::random_life()) {}

bool Writer::is_anothers_turn() const {
  return state_ && !state_->is_exact() && state_->writer != id_ && io::Clock::now() < changed_ + patience;
}

void Writer::refresh() {
  redis::RedisCommand command("HGET", sets_.key());
  command.add("state");
  call(std::move(command));
}

void Writer::clear() {
  static const redis::Script script{std::string(lua::begin_write).append(lua::clear)};
  std::string cursor = "0";
  do {
    const std::string next = signed_text({});
    auto command = redis::RedisCommand::on_whole_slot(script, sets_.key());
    command.add(text_).add(next).add(cursor);
    const redis::Reply reply = call(std::move(command));
    if (text_ != next) throw Overtaken();
    cursor = reply.elements.at(1).text;
  } while (cursor != "0");
}

void Writer::advance(std::span<const MemberChange> changes, cache::Position to) {
  SetsState next = state_.value_or(SetsState{});
  next.horizon = std::max(next.horizon, to);
  for (; changes.size() > max_changes; changes = changes.subspan(max_changes))
    write(next, changes.first(max_changes));
  next.position = to;
  write(next, changes);
}

void Writer::write(SetsState next, std::span<const MemberChange> changes) {
  static const redis::Script script{std::string(lua::begin_write).append(lua::write)};
  // Only the changes to one set need keep their order.
  std::vector<const MemberChange*> by_set;
  for (const MemberChange& change : changes) by_set.push_back(&change);
  std::stable_sort(by_set.begin(), by_set.end(), [](const MemberChange* a, const MemberChange* b) {
    return a->group.name < b->group.name;
  });

  auto command = redis::RedisCommand::on_whole_slot(script, sets_.key());
  const std::string text = signed_text(std::move(next));
  command.add(text_).add(text);
  for (auto run = by_set.begin(); run != by_set.end();) {
    const Group& group = (*run)->group;
    const bool adds = (*run)->score.has_value();
    const auto end = std::find_if(run, by_set.end(), [&](const MemberChange* change) {
      return change->group != group || change->score.has_value() != adds;
    });
    command.add(group.name).add(group.spelling).add(adds ? "ZADD" : "ZREM").add((end - run) * (adds ? 2 : 1));
    for (; run != end; ++run) {
      if (const auto& score = (*run)->score) command.add(fmt::format("{}", *score));
      command.add((*run)->member);
    }
  }
  call(std::move(command));
  if (text_ != text) throw Overtaken();
}

std::string Writer::signed_text(SetsState state) {
  state.writer = id_;
  state.turn = ++turns_;
  return state.text();
}

redis::Reply Writer::call(redis::RedisCommand command) {
  redis::Reply reply = loop_.block_on(sets_.client().call(std::move(command), write_timeout));
  if (reply.failed()) throw std::runtime_error("Redis: " + reply.text);
  const std::string& text = reply.elements.empty() ? reply.text : reply.elements.front().text;
  if (std::exchange(text_, text) != text) {
    state_ = SetsState::parse(text_);
    changed_ = io::Clock::now();
  }
  return reply;
}

}  // namespace rowstash::ranking
