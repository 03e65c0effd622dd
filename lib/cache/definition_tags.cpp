#include "cache/definition_tags.hpp"

#include <xxhash.h>

#include <set>

#include "cache/entry.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {

Tag definition_tag(const sql::TableName& object) {
  const std::string name = sql::lower(object.schema + '\0' + object.name);
  return XXH3_64bits_withSeed(name.data(), name.size(), 'd');
}

Tag account_tag(std::string_view account) {
  return XXH3_64bits_withSeed(account.data(), account.size(), 'a');
}

std::vector<Tag> definition_tags(const sql::Analysis& read, const sql::Catalog& catalog) {
  std::set<Tag> tags;
  const auto add_definer = [&tags](const auto* code) {
    if (code == nullptr || code->definer.empty()) return;
    tags.insert({account_tag(code->definer), account_tag(sql::any_role_holder)});
  };
  for (const sql::TableName& object : read.objects) {
    tags.insert({definition_tag(object), definition_tag({object.schema, ""})});
    add_definer(catalog.view(object.schema, object.name));
    add_definer(catalog.routine(object.schema, object.name, sql::Routine::Type::function));
  }
  return {tags.begin(), tags.end()};
}

ServerId server_id(std::string_view identity) {
  return wire::big_endian(digest(identity, policy::Hash::sha256).substr(0, sizeof(ServerId)));
}

}  // namespace rowstash::cache
