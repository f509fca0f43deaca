#!/usr/bin/env bash
# Runs the examples' own test files.
set -euo pipefail
cd "$(dirname "$0")/../.."

node dist/cli/main.js test --dir examples
