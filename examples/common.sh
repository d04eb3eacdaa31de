# Shared by the tutorials. Each works in a new temporary folder, outside the checkout.
set -euo pipefail

example=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d "${TMPDIR:-/tmp}/fairtest-$(basename "$example").XXXXXX")
cp -R "$example"/. "$work"
cd "$work"
echo "Working in $work, where the files and reports will stay."

# expect STATUS COMMAND... shows and runs a command, and stops if it exits with another status.
expect() {
    local wanted=$1 status=0
    shift
    printf '\n$ %s\n' "$*"
    "$@" </dev/null || status=$?
    if [ "$status" != "$wanted" ]; then
        echo "That exited with $status, but the tutorial expects $wanted." >&2
        exit 1
    fi
}
