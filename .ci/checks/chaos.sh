#!/usr/bin/env bash
# The short form of `npm run chaos`.
set -euo pipefail
cd "$(dirname "$0")/../.."

node bench/chaos/index.js --short
