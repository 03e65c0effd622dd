#include "write_behind/write_batcher.hpp"

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {

io::Task<ScriptReply> WriteBatcher::send(ListedTablePtr table, ScriptArguments write) {
  const auto waiting = std::make_shared<Waiting>();
  waiting->write = std::move(write);
  Destination destination(io::Loop::current().id(), std::move(table));
  bool is_first = false;
  {
    const std::lock_guard lock(mutex_);
    is_first = !waiting_.contains(destination);
    waiting_[destination].push_back(waiting);
  }
  if (is_first) io::Loop::current().spawn(send_batches(std::move(destination)));
  co_await waiting->arrived.wait();
  co_return std::move(waiting->step);
}

WriteBatcher::Batch WriteBatcher::take_batch(const Destination& destination, std::size_t most) {
  const std::lock_guard lock(mutex_);
  Batch batch;
  for (auto& queued = waiting_[destination]; !queued.empty() && batch.size() < most; queued.pop_front())
    if (auto waiting = queued.front().lock()) batch.push_back(std::move(waiting));
  if (batch.empty()) waiting_.erase(destination);
  return batch;
}

io::Task<> WriteBatcher::send_batches(Destination destination) {
  for (;;) {
    co_await io::yield();
    const Batch batch = take_batch(destination, max_writes);
    if (batch.empty()) co_return;
    ScriptArguments words = queue_.about(*destination.second);
    words.count(queue_.settings().max_queue);
    for (const auto& waiting : batch) words.count(waiting->write.all().size()).add(std::move(waiting->write));
    ScriptReply all = co_await queue_.run(scripts::write, words);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      batch[i]->step =
          all.outcome == ScriptOutcome::done ? ScriptReply::of(std::move(all.values.at(i).elements), 1) : all;
      batch[i]->arrived.set();
    }
    if (all.outcome != ScriptOutcome::unknown && all.outcome != ScriptOutcome::late) continue;

    // Those behind would each wait as long again.
    const Batch unsent = take_batch(destination, SIZE_MAX);
    if (unsent.empty()) co_return;
    for (const auto& waiting : unsent) {
      waiting->step = {.outcome = ScriptOutcome::failed, .cause = all.cause};
      waiting->arrived.set();
    }
  }
}

}  // namespace rowstash::write_behind
