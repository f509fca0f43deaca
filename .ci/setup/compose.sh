# shellcheck shell=bash
# Sets $compose to Docker Compose, which it installs if the machine has none.
compose_dir="${XDG_CACHE_HOME:-$HOME/.cache}/steptrail-compose"
compose=$(command -v docker-compose || echo "$compose_dir/bin/docker-compose")
[ -x "$compose" ] || micromamba create -y -q -p "$compose_dir" -c conda-forge docker-compose
