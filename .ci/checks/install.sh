#!/usr/bin/env bash
# Installs Steptrail in empty folders, from `npm pack` and from a git URL, and tries the starter, the client and the console in each.
# The first is installed and run by Node 24, and the second by this machine's Node.
set -euo pipefail
cd "$(dirname "$0")/../.."

source .ci/setup/node-24.sh
checkout=$PWD
scratch=$(mktemp -d)
cleanup() {
  for project in "$scratch"/from-*; do
    if [ -d "$project/.steptrail" ]; then "$project/node_modules/.bin/steptrail" dev --stop --dir "$project" || true; fi
  done
  rm -rf "$scratch"
}
trap cleanup EXIT

# The runs belong on each project's own embedded Temporal.
unset "${!TEMPORAL_@}"
export TEMPORAL_CONFIG_FILE="$scratch/no-profiles.toml"

expect_result() {
  local flow=$1 input=$2 wanted=$3 reply
  reply=$(npx --no steptrail run "$flow" --input "$input" --json) || { echo "$reply"; return 1; }
  node -e '
    const [reply, wanted] = process.argv.slice(1);
    const { status, result } = JSON.parse(reply);
    require("node:assert").deepStrictEqual({ status, result }, { status: "COMPLETED", result: wanted });
  ' "$reply" "$wanted"
  echo "$flow gave: $wanted"
}

try_package() (
  local name=$1 package=$2
  mkdir "$scratch/from-$name"
  cd "$scratch/from-$name"
  # Without the prefix, npm would install into any package that it finds above this folder.
  npm install --prefix . --no-audit --no-fund --prefer-offline "$package"
  # Users would see Node's warnings, such as of a deprecation, among a command's output and a worker's logs.
  export NODE_OPTIONS="--redirect-warnings=$scratch/warnings"
  npx --no steptrail init >/dev/null
  npx --no steptrail test
  [ ! -e data ]
  expect_result hello '{"name": "Zoë"}' 'Hello, Zoë!'
  [ "$(cat data/greeting.txt)" = 'Hello, Zoë!' ]
  expect_result shout '{"text": "quiet"}' 'QUIET!'
  node --input-type=module <"$checkout/.ci/checks/installed.js"
  npx --no steptrail show from-the-client --html run.html
  grep -q 'AGAIN!' run.html
  npx --no steptrail dev --stop
  if [ -s "$scratch/warnings" ]; then cat "$scratch/warnings" && return 1; fi
  echo "ok: from $name, on Node $(node --version)"
)

# A repository of the files as they are now, with nothing built, so that uncommitted work is checked too.
mkdir "$scratch/repository"
git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -c | tar -x -C "$scratch/repository"
git -C "$scratch/repository" init --quiet
git -C "$scratch/repository" add --all
git -C "$scratch/repository" -c user.name=check -c user.email=check@localhost -c commit.gpgsign=false commit --quiet -m 'As it is now'

npm pack --silent --pack-destination "$scratch"
(
  PATH="$node_24:$PATH"
  [[ $(node --version) == v24.* ]]
  try_package pack "$scratch"/steptrail-*.tgz
)
try_package git "git+file://$scratch/repository"
