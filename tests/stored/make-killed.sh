#!/bin/sh
# Like make.sh, for what only a change in progress stores: its journal, and the records of services.
# sh tests/stored/make-killed.sh > tests/stored/VERSION-killed.tar.gz
set -eu
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
# A service's record holds its whole environment.
alone() { env -i HOME="$HOME" PATH=/usr/bin:/bin "$HOME/git-env" "$@"; }
{
    cp "$(command -v git-env)" "$HOME/git-env"
    git init -q -b main --template= "$HOME/project"
    cd "$HOME/project"
    printf '.env\n' > .gitignore
    printf 'GREETING=hello\nAPI_TOKEN=plum-tree-1\n' > .env
    cat > .git-env.toml <<'END'
[services.job]
command = "echo up; sleep 600"
before_start = "[ $GREETING = hello ] || kill -9 $PPID"
ready = { type = "log_pattern", pattern = "up" }

[services.other]
command = "echo up; sleep 600"
uses = ["API_*"]
ready = { type = "log_pattern", pattern = "up" }
END
    alone service start
    alone set GREETING=welcome
    alone apply && exit 1
    tar -C "$HOME" --owner=0 --group=0 -czf "$HOME/packed" project .local
    alone service stop
} >&2
cat "$HOME/packed"
