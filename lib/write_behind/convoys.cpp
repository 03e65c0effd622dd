#include "write_behind/convoys.hpp"

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {

io::Task<Step> Convoys::send(DefinitionPtr table, Words write) {
  const auto passenger = std::make_shared<Passenger>();
  passenger->write = std::move(write);
  Route route(io::Loop::current().id(), std::move(table));
  bool is_first = false;
  {
    const std::lock_guard lock(mutex_);
    is_first = !waiting_.contains(route);
    waiting_[route].push_back(passenger);
  }
  if (is_first) io::Loop::current().spawn(drive(std::move(route)));
  co_await passenger->arrived.wait();
  co_return std::move(passenger->step);
}

Convoys::Line Convoys::board(const Route& route, std::size_t most) {
  const std::lock_guard lock(mutex_);
  Line boarded;
  for (auto& waiting = waiting_[route]; !waiting.empty() && boarded.size() < most; waiting.pop_front())
    if (auto passenger = waiting.front().lock()) boarded.push_back(std::move(passenger));
  if (boarded.empty()) waiting_.erase(route);
  return boarded;
}

io::Task<> Convoys::drive(Route route) {
  for (;;) {
    co_await io::yield();
    const Line line = board(route, max_writes);
    if (line.empty()) co_return;
    Words words = queue_.about(*route.second);
    words.count(queue_.settings().max_queue);
    for (const auto& passenger : line)
      words.count(passenger->write.all().size()).add(std::move(passenger->write));
    Step all = co_await queue_.run(scripts::write, words);
    for (std::size_t i = 0; i < line.size(); ++i) {
      line[i]->step = all.verdict == Verdict::done ? Step::of(std::move(all.values.at(i).elements), 1) : all;
      line[i]->arrived.set();
    }
    if (all.verdict != Verdict::unknown) continue;

    // Those behind would each wait as long again.
    const Line unsent = board(route, SIZE_MAX);
    if (unsent.empty()) co_return;
    for (const auto& passenger : unsent) {
      passenger->step = {.verdict = Verdict::failed, .cause = all.cause};
      passenger->arrived.set();
    }
  }
}

}  // namespace rowstash::write_behind
