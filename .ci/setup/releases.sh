# shellcheck shell=bash
# Builds each of $commits, the releases, in a folder of that name in $releases.
releases="${XDG_CACHE_HOME:-$HOME/.cache}/steptrail-releases"
read -r -a commits <<<"$(xargs <test/compatibility/upgrade/releases.txt)"

for commit in "${commits[@]}"; do
  release="$releases/$commit"
  [ ! -e "$release/built" ] || continue
  if ! git cat-file -e "$commit" 2>/dev/null; then
    echo "This clone lacks the release $commit. Run \`git fetch --unshallow\`." >&2
    exit 1
  fi
  rm -rf "$release"
  mkdir -p "$release"
  git archive "$commit" | tar -x -C "$release"
  (
    cd "$release"
    npm ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline
    # Its types were checked when it was released.
    npx --no -- tsc --noCheck --declaration false
  )
  touch "$release/built"
done
