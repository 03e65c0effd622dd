// A client and a store on a loop of their own, for tests that call them and wait.
#pragma once

#include <future>

#include "store/store.hpp"
#include "support/eventually.hpp"
#include "support/redis_group.hpp"

namespace rowstash::test {

class Rig {
 public:
  explicit Rig(const std::string& url, policy::Duration timeout = patience, const policy::Tls& tls = {});

  /// Starts a task, whose result can be waited for later.
  template <typename T>
  std::future<T> start(io::Task<T> task) {
    std::promise<T> promise;
    std::future<T> result = promise.get_future();
    loop_.spawn(keep(std::move(task), std::move(promise)));
    return result;
  }
  template <typename T>
  T run(io::Task<T> task) {
    return start(std::move(task)).get();
  }

  redis::Reply call(redis::RedisCommand command) { return run(client.call(std::move(command))); }
  /// The first word is the name and the second, if any, the key.
  redis::Reply call(std::initializer_list<std::string_view> words) { return call(command_of(words)); }
  static redis::RedisCommand command_of(std::initializer_list<std::string_view> words);
  /// Waits until the key can be written.
  [[nodiscard]] bool recovers(std::string_view key = "probe");

  /// Waits for the fill to end, and gives whether it was stored.
  bool fill(const cache::Entry& entry, policy::Layout layout);
  std::shared_ptr<cache::Entry> read(std::string_view key, policy::Layout layout, std::uint32_t hint = 0) {
    return run(store.read(key, layout, hint));
  }
  void post(std::function<void()> work) { loop_.post(std::move(work)); }

  redis::Client client;
  store::Store store{client, policy::Hash::sha256};

 private:
  template <typename T>
  static io::Task<> keep(io::Task<T> task, std::promise<T> promise) {
    promise.set_value(co_await task);
  }

  io::LoopThread loop_{"rig"};
};

/// One that this program's cases share, emptied.
RedisServer& empty_redis();

struct TestColumn {
  std::string name;
  wire::Type type = wire::Type::var_string;
  bool is_unsigned = false;
};

/// It expires in ten minutes.
cache::Entry entry_of(const std::string& key, const std::vector<TestColumn>& columns,
                      const std::vector<std::vector<wire::Cell>>& rows, bool binary = false);
/// The columns are `id`, from `first`, and `name`.
cache::Entry numbered_entry(const std::string& key, std::size_t rows, std::size_t first = 0);

inline constexpr policy::Layout all_layouts[] = {policy::Layout::string, policy::Layout::hash,
                                                 policy::Layout::packed};

}  // namespace rowstash::test
