#include "mysql/catalog_keeper.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "mysql/account_loader.hpp"
#include "mysql/catalog_loader.hpp"
#include "sql/catalog_changes.hpp"
#include "sql/text.hpp"

namespace rowstash::mysql {

CatalogKeeper::CatalogKeeper(const policy::MysqlUrl& url, const policy::Tls& tls) : server_(url, tls) {
  thread_ = std::thread([this] { run(); });
}

CatalogKeeper::~CatalogKeeper() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    if (connection_) connection_->interrupt();
  }
  wake_.notify_one();
  thread_.join();
}

CatalogKeeper::Snapshot CatalogKeeper::current() const {
  const std::lock_guard lock(mutex_);
  return {installed_, version_.load()};
}

void CatalogKeeper::check_first_load() const {
  const std::lock_guard lock(mutex_);
  if (first_failure_) std::rethrow_exception(first_failure_);
}

std::uint64_t CatalogKeeper::version() const {
  return version_.load();
}

bool CatalogKeeper::rerouted_since(std::uint64_t version) const {
  return rerouted_in_.load() > version;
}

bool CatalogKeeper::needs_certificate(std::string_view user) const {
  const sql::CatalogPtr catalog = current().catalog;
  return catalog &&
         std::ranges::count(catalog->definitions().accounts.need_certificate, sql::account_name(user)) != 0;
}

void CatalogKeeper::retire() {
  const std::lock_guard lock(mutex_);
  // A load from a server that has been left might hang for minutes.
  if (connection_ && connection_->facts()->identity != server_.facts()->identity) connection_->interrupt();
  drop_all();
}

void CatalogKeeper::doubt(const sql::Writes& change) {
  const std::lock_guard lock(mutex_);
  ++changes_;
  for (const sql::Redefinition& object : change.redefined) objects_[object] = changes_;
  for (const std::string& account : change.accounts) accounts_[account] = changes_;
  if (change.definitions || objects_.size() + accounts_.size() > max_doubts) return drop_all();
  if (change.privileges) accounts_[sql::any_role_holder] = changes_;
  if (change.reroutes()) rerouted_in_ = version_ + 1;
  install();
}

void CatalogKeeper::reload() {
  const std::lock_guard lock(mutex_);
  visible_ = changes_;
  wake_.notify_one();
}

void CatalogKeeper::keep_behind(std::function<bool()> caught_up) {
  const std::lock_guard lock(calling_);
  caught_up_ = std::move(caught_up);
}

void CatalogKeeper::watch(policy::Duration interval, std::function<void(const sql::Writes&)> changed) {
  const std::scoped_lock lock(calling_, mutex_);
  interval_ = changed ? interval : policy::Duration::zero();
  next_look_ = Clock::now() + interval;
  changed_ = std::move(changed);
  wake_.notify_one();
}

void CatalogKeeper::drop_all() {
  retired_at_ = ++changes_;
  objects_.clear();
  accounts_.clear();
  if (!loaded_) return;
  discarded_ = std::exchange(loaded_, nullptr);
  rerouted_in_ = version_ + 1;
  install();
}

void CatalogKeeper::install() {
  sql::Doubts doubts;
  for (const auto& object : objects_) doubts.objects.push_back(object.first);
  for (const auto& account : accounts_) doubts.accounts.push_back(account.first);
  const bool is_whole = !loaded_ || (objects_.empty() && accounts_.empty());
  installed_ = is_whole ? loaded_ : std::make_shared<const sql::Catalog>(loaded_, std::move(doubts));
  ++version_;
}

void CatalogKeeper::set_connection(std::unique_ptr<Connection> connection) {
  const std::lock_guard lock(mutex_);
  connection_.swap(connection);
  if (connection_ && stopping_) connection_->interrupt();
}

void CatalogKeeper::with_connection(const std::function<void(Connection&)>& load) {
  if (connection_ && connection_->facts()->identity == server_.facts()->identity) {
    try {
      return load(*connection_);
    } catch (const QueryError& error) {
      // The server closes idle connections, and global grants apply only from the next login.
      spdlog::debug("the catalog needs a new connection: {}", error.what());
      set_connection(nullptr);
      if (stopping_) throw;
    }
  }
  set_connection(server_.connect({.read = std::chrono::minutes(5)}));
  try {
    load(*connection_);
  } catch (const QueryError&) {
    set_connection(nullptr);
    throw;
  }
}

/// Runs it without the lock. False on a failure, each cause of which is logged once.
bool CatalogKeeper::try_load(std::unique_lock<std::mutex>& lock,
                             const std::function<void(Connection&)>& load) {
  sql::CatalogPtr old = std::move(discarded_);
  lock.unlock();
  old.reset();
  bool succeeded = false;
  try {
    with_connection(load);
    if (!std::exchange(failure_, {}).empty()) spdlog::info("the catalog can be loaded again");
    succeeded = has_read_ = true;
  } catch (const std::exception& error) {
    if (!has_read_) {
      const std::lock_guard failing(mutex_);
      first_failure_ = std::current_exception();
    } else if (!stopping_ && std::exchange(failure_, error.what()) != error.what()) {
      spdlog::warn("cannot load the catalog, and will keep trying: {}", error.what());
    }
  }
  {
    const std::lock_guard calling(calling_);
    succeeded = succeeded && (!caught_up_ || caught_up_());
  }
  lock.lock();
  if (!succeeded) wake_.wait_for(lock, retry_pause, [this] { return stopping_.load(); });
  return succeeded;
}

void CatalogKeeper::run() {
  pthread_setname_np(pthread_self(), "catalog");
  std::unique_lock lock(mutex_);
  const auto is_visible = [this](const auto& doubt) { return doubt.second <= visible_; };
  while (!stopping_) {
    const bool watching = interval_ != policy::Duration::zero() && loaded_;
    if (!loaded_ && retired_at_ <= visible_)
      load_all(lock);
    else if (loaded_ &&
             (std::ranges::any_of(objects_, is_visible) || std::ranges::any_of(accounts_, is_visible)))
      load_doubted(lock);
    else if (watching && Clock::now() >= next_look_)
      look(lock);
    else if (watching)
      wake_.wait_until(lock, Clock::time_point(next_look_));
    else
      wake_.wait(lock);
  }
}

void CatalogKeeper::load_all(std::unique_lock<std::mutex>& lock) {
  const ChangeNumber seen = visible_;
  sql::CatalogPtr loaded;
  if (!try_load(lock, [&](Connection& each) { loaded = load_catalog(each); }) || retired_at_ > seen) return;
  const auto was_seen = [seen](const auto& doubt) { return doubt.second <= seen; };
  std::erase_if(objects_, was_seen);
  std::erase_if(accounts_, was_seen);
  // What changed during the load may be half in it, so not even its triggers can be relied on.
  for (const auto& [object, change] : std::map(objects_))
    if (object.kind == sql::Redefinition::Kind::table)
      objects_.try_emplace({object.name, sql::Redefinition::Kind::rerouted}, change);
  loaded_ = std::move(loaded);
  install();
}

void CatalogKeeper::load_doubted(std::unique_lock<std::mutex>& lock) {
  const ChangeNumber seen = visible_;
  const sql::CatalogPtr before = loaded_;
  const bool has_accounts = !accounts_.empty();
  std::vector<sql::Redefinition> objects;
  for (const auto& [object, change] : objects_)
    if (change <= seen) objects.push_back(object);

  std::vector<sql::Redefinition> wanted;
  sql::Definitions found;
  sql::Accounts accounts = before->definitions().accounts;
  const auto load = [&](Connection& connection) {
    wanted = sql::dependents(*before, objects);
    wanted.insert(wanted.end(), objects.begin(), objects.end());
    if (!wanted.empty()) found = load_objects(connection, wanted);
    if (has_accounts) accounts = load_accounts(connection);
  };
  if (!try_load(lock, load) || loaded_ != before) return;
  // After DROP USER or RENAME USER, MySQL goes on granting the schemas to a host that has used them.
  accounts.granted_by_host.merge(std::set(before->definitions().accounts.granted_by_host));
  if (drop_overtaken(wanted, seen) && std::ranges::any_of(objects, &sql::Redefinition::reroutes)) {
    // A rename moves triggers and foreign keys from one name to another, so all must be of one moment.
    wake_.wait_for(lock, retry_pause / 10, [this] { return stopping_.load(); });
    return;
  }

  lock.unlock();
  sql::CatalogPtr after = before;
  if (!wanted.empty() || accounts != before->definitions().accounts) {
    found = wanted.empty() ? before->definitions() : sql::with_reloaded(*before, wanted, std::move(found));
    found.accounts = std::move(accounts);
    after = std::make_shared<const sql::Catalog>(std::move(found));
  }
  lock.lock();
  if (loaded_ != before) return;
  for (const sql::Redefinition& object : wanted)
    if (const auto doubt = objects_.find(object); doubt != objects_.end() && doubt->second <= seen)
      objects_.erase(doubt);
  std::erase_if(accounts_, [seen](const auto& doubt) { return doubt.second <= seen; });
  discarded_ = std::exchange(loaded_, std::move(after));
  install();
}

/// Drops the objects that were changed again after `seen`, which may have been read halfway through that
/// change. They stay in doubt until it is visible. Gives whether there were any.
bool CatalogKeeper::drop_overtaken(std::vector<sql::Redefinition>& objects, ChangeNumber seen) {
  using Kind = sql::Redefinition::Kind;
  std::vector<sql::Redefinition> newer;
  for (const auto& [object, change] : objects_)
    if (change > seen) newer.push_back(object);
  const sql::RedefinedNames names(newer, loaded_->folds_names());
  const auto is_overtaken = [&](const sql::Redefinition& object) {
    const auto in_schema = [&](const auto& other) {
      return sql::same_word(other.name.schema, object.name.schema);
    };
    const bool overtaken = object.kind == Kind::schema    ? std::ranges::any_of(newer, in_schema)
                           : object.kind == Kind::routine ? names.has_routine(object.name)
                                                          : names.has_table(object.name);
    if (const auto doubt = objects_.find(object); overtaken && doubt != objects_.end())
      doubt->second = changes_;
    return overtaken;
  };
  return std::erase_if(objects, is_overtaken) > 0;
}

void CatalogKeeper::look(std::unique_lock<std::mutex>& lock) {
  const sql::CatalogPtr before = loaded_;
  const Clock::time_point began = Clock::now();
  sql::Writes change;
  try_load(lock, [&](Connection& each) { change = sql::difference(*before, *load_catalog(each)); });
  next_look_ = Clock::now() + std::max<Clock::duration>(interval_, (Clock::now() - began) * rest_per_look);
  if (change.empty() || !loaded_) return;
  lock.unlock();
  {
    const std::lock_guard calling(calling_);
    if (changed_) changed_(change);
  }
  lock.lock();
}

}  // namespace rowstash::mysql
