#!/usr/bin/env bash
# Checks docker-compose.yml as Compose itself reads it. That needs no Docker engine, and runs no image.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
source .ci/setup/compose.sh
config() { env -i PATH="$PATH" HOME="$scratch" "$@" "$compose" --env-file /dev/null config --format json; }

if config >/dev/null 2>"$scratch/refusal" || ! grep -q POSTGRES_PASSWORD "$scratch/refusal"; then
  echo 'With no POSTGRES_PASSWORD, Compose must refuse the file and name that variable.' >&2
  exit 1
fi
config POSTGRES_PASSWORD=given-by-the-user | node .ci/checks/compose.js given-by-the-user
for script in deploy/*.sh; do sh -n "$script"; done
