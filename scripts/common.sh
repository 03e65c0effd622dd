# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
cache=${XDG_CACHE_HOME:-$HOME/.cache}/rowstash
mkdir -p "$cache"
export PATH=$PATH:/usr/sbin

# shellcheck disable=SC2034
{
  build_packages=(
    g++ make cmake pkg-config libboost1.81-dev libboost-{json,program-options,url}1.81-dev libhiredis-dev
    libssl-dev default-libmysqlclient-dev libtomlplusplus-dev libspdlog-dev libfmt-dev libre2-dev
    libxxhash-dev libzstd-dev
  )
  test_build_packages=("${build_packages[@]}" libboost-test1.81-dev ninja-build mold ccache)
  # MariaDB's "core" package has the server but no service.
  server_packages=(mariadbd:mariadb-server-core mariadb:mariadb-client-core redis-server:redis-server)
}

fail() {
  echo "$0: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "scripts/${0##*/}"
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Takes PACKAGE, or COMMAND:PACKAGE for a program that may have come from anywhere.
installed() {
  case $1 in
    *:*) command -v "${1%:*}" >/dev/null ;;
    *) [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]] ;;
  esac
}

# Installs those of its arguments that are missing. Scripts that run side by side take turns.
install_packages() (
  exec 9>"$cache/apt.lock"
  flock 9
  missing=()
  for wanted; do installed "$wanted" || missing+=("${wanted#*:}"); done
  ((${#missing[@]} > 0)) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so these packages' equivalents must be present: ${missing[*]}" >&2
    return 0
  fi

  echo "Installing ${missing[*]}"
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3)
  as_root "${apt[@]}" update 9>&-
  as_root "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null 9>&-
  if [[ " ${missing[*]} " == *" redis-server "* ]]; then
    # Debian starts it as a service, and only the program is wanted.
    as_root invoke-rc.d --quiet redis-server stop >/dev/null || true
    as_root update-rc.d redis-server disable
  fi
)

# configure_tests FOLDER [CMAKE_OPTION...]: the quickest build that has every target.
configure_tests() {
  cmake -B "$1" -G Ninja --log-level=WARNING -DROWSTASH_TESTS=ON -DROWSTASH_WERROR=ON -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O0 -g1" -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold "${@:2}"
}

free_ports() {
  perl -MIO::Socket::INET -le 'my @held = map { IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) } 1..shift;
    print join " ", map { $_->sockport } @held' "$1"
}

# The next two keep their files in `folder`, and add the process to `servers`.

# start NAME PORT COMMAND...: returns once the port is open.
# shellcheck disable=SC2154
start() {
  "${@:3}" >"$folder/$1.log" 2>&1 </dev/null &
  servers+=($!)
  local deadline=$((SECONDS + 120))
  until (: <"/dev/tcp/127.0.0.1/$2") 2>/dev/null; do
    if ! kill -0 $! 2>/dev/null || ((SECONDS > deadline)); then fail "$1 did not start: $(tail "$folder/$1.log")"; fi
    sleep 0.1
  done
}

# start_mariadb PORT [OPTION...]: a new one, with a binary log.
start_mariadb() {
  local storage=(--no-defaults --datadir="$folder/data" --tmpdir="$folder" --innodb-log-file-size=32M)
  mariadb-install-db "${storage[@]}" --skip-test-db --auth-root-socket-user="$(id -un)" >"$folder/install.log" 2>&1 ||
    fail "could not make a database: $(tail "$folder/install.log")"
  start MariaDB "$1" mariadbd "${storage[@]}" --user="$(id -un)" --socket="$folder/db.sock" \
    --bind-address=127.0.0.1 --port="$1" --skip-name-resolve --character-set-server=utf8mb4 \
    --log-bin=binlog --binlog-format=ROW --server-id=1 "${@:2}"
}
