# shellcheck shell=bash
# Builds the Python, Go and Java workers in $built.
sources=$PWD/test/compatibility/sdks
cache="${XDG_CACHE_HOME:-$HOME/.cache}/steptrail-sdks"
# Named after its sources, so that a change to one builds them again.
built="$cache/built-$(cat "$sources"/{python/requirements.txt,go/*,java/*} | sha256sum | cut -c1-16)"

# Puts conda-forge's packages on PATH, for a machine that lacks a toolchain.
use_toolchain() {
  local prefix="$cache/toolchain-$1"
  shift
  if [ ! -e "$prefix/installed" ]; then
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$@"
    touch "$prefix/installed"
  fi
  PATH="$prefix/bin:$PATH"
}

python3 -c 'import ensurepip, sys; assert sys.version_info >= (3, 10)' 2>/dev/null || use_toolchain python python=3.11
command -v go >/dev/null || use_toolchain go 'go-nocgo=1.26'
{ command -v javac && command -v mvn; } >/dev/null || use_toolchain java openjdk=17 maven

if [ ! -e "$built/done" ]; then
  rm -rf "$built"
  python3 -m venv "$built/venv"
  "$built/venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$sources/python/requirements.txt"

  CGO_ENABLED=0 go build -C "$sources/go" -buildvcs=false -o "$built/go-worker" .

  mvn --quiet --batch-mode -f "$sources/java/pom.xml" dependency:copy-dependencies -DoutputDirectory="$built/java"
  javac -proc:none -cp "$built/java/*" -d "$built/java" "$sources/java/Worker.java"
  touch "$built/done"
fi
