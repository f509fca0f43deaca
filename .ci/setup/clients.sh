# shellcheck shell=bash
# Installs the MCP Inspector, the conformance suite and Node 22 in $tools.
inspector=2.12.0
conformance=0.1.16
tools="${XDG_CACHE_HOME:-$HOME/.cache}/steptrail-clients/$inspector-$conformance"

if [ ! -e "$tools/installed" ]; then
  rm -rf "$tools"
  micromamba create -q -y -p "$tools/node" -c conda-forge 'nodejs>=22.19,<23'
  PATH="$tools/node/bin:$PATH" npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund \
    "@modelcontextprotocol/inspector@$inspector" "@modelcontextprotocol/conformance@$conformance"
  touch "$tools/installed"
fi
