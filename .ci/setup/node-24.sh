# shellcheck shell=bash
# Sets $node_24 to a folder with the programs of Node 24.
node_24_dir="${XDG_CACHE_HOME:-$HOME/.cache}/steptrail-node-24"
node_24="$node_24_dir/bin"
[ -x "$node_24/node" ] || micromamba create -y -q -p "$node_24_dir" -c conda-forge nodejs=24
