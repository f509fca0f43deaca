#!/usr/bin/env bash
# Upgrades for real: each release starts runs, and the checkout finishes, resumes and reads them.
set -euo pipefail
cd "$(dirname "$0")/../.."

source .ci/setup/releases.sh

status=0
for commit in "${commits[@]}"; do
  echo "From ${commit:0:7}"
  node test/compatibility/upgrade/index.js "$commit" "$releases/$commit" || status=1
done
exit "$status"
