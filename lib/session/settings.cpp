#include "session/settings.hpp"

namespace rowstash::session {

Values::Values(const std::vector<std::string_view>& each) {
  for (const std::string_view value : each) text_.append(value).push_back(separator);
}

std::vector<std::string_view> Values::split() const {
  std::vector<std::string_view> each(carried_variables().size(), absent);
  std::string_view rest = text_;
  for (auto value = each.begin(); !rest.empty(); ++value) {
    *value = rest.substr(0, rest.find(separator));
    rest.remove_prefix(value->size() + 1);
  }
  return each;
}

Values Values::with(const Values& other, const VariableSet& taken) const {
  std::vector<std::string_view> own = split();
  const std::vector<std::string_view> others = other.split();
  for (std::size_t i = 0; i < own.size(); ++i)
    if (taken[i] && others[i] != absent) own[i] = others[i];
  return Values(own);
}

VariableSet Values::differing(const Values& other) const {
  const std::vector<std::string_view> own = split(), others = other.split();
  VariableSet found;
  for (std::size_t i = 0; i < own.size(); ++i)
    found[i] = own[i] != others[i] && own[i] != absent && others[i] != absent;
  return found;
}

}  // namespace rowstash::session
