#!/usr/bin/env bash
# Breaks workflows on live Python, Go and Java workers, and checks what Steptrail says of each.
set -euo pipefail
cd "$(dirname "$0")/../.."

source .ci/setup/sdks.sh
node "$sources/index.js" "$built"
