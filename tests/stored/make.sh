#!/bin/sh
# Packs a home folder in which the git-env on PATH has stored one of everything. Run it once for each
# new format version, and never for an old one: sh tests/stored/make.sh > tests/stored/VERSION.tar.gz
set -eu
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME
export GIT_AUTHOR_NAME=dev GIT_AUTHOR_EMAIL=dev@example.com GIT_COMMITTER_NAME=dev GIT_COMMITTER_EMAIL=dev@example.com
{
    git init -q -b main --template= "$HOME/project"
    cd "$HOME/project"
    printf '.env\n.env.staging\n' > .gitignore
    printf '# Kept\nGREETING=hello\nAPI_TOKEN=plum-tree-1\nSHARED_KEY=plum-tree-2\n' > .env
    printf 'REGION=north\n' > .env.staging
    printf 'pool: 5\n' > app.yaml
    printf 'files = ["app.yaml"]\n[vars]\nGREETING = { required = true }\n[services.job]\ncommand = "true"\n' > .git-env.toml
    git env snapshot create first
    git env encrypt SHARED_KEY --apply
    git add . && git commit -qm Start
    git env use staging
    git env set LEVEL=debug --temporary
    git env set API_TOKEN=plum-tree-3 GREETING=welcome --apply --correlation-id rotation
    git env set -f app.yaml pool=20
    {
        echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"agent","version":"1"}}}'
        echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
        echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"env_request","arguments":{"name":"MAIL_KEY","reason":"To send mail"}}}'
        sleep 2
    } | git env mcp
} >&2
tar -C "$HOME" --owner=0 --group=0 -cz project .local
