#!/usr/bin/env bash
# Runs the MCP Inspector's CLI and the conformance suite against the built binary. Both need Node 22.
set -euo pipefail
cd "$(dirname "$0")/../.."

source .ci/setup/clients.sh
# Steptrail itself stays on the machine's own Node.
node test/compatibility/clients.js "$tools"
