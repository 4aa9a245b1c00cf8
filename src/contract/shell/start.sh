# Runs $3 in the background as the service $1, and waits up to $2 seconds for the check that follows.
start() {
    local _name=$1 _patience=$2 _command=$3 _group
    shift 3
    if runs "$_name"; then
        echo "$_name is already running"
        return
    elif [[ $1 == tcp || $1 == http ]] && answers "$@"; then
        echo "error: something else already answers on the port of $_name" >&2
        return 1
    fi
    (umask 077 && mkdir -p "$state" && echo '*' >"$state/.gitignore" && : >"$state/$_name.log")
    # With job control on, it gets a process group of its own.
    set -m
    PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1} nohup sh -c "$_command" </dev/null >"$state/$_name.log" 2>&1 &
    _group=$!
    set +m
    disown
    echo "$_group $(LC_ALL=C TZ=UTC ps -o lstart= -p "$_group" 2>/dev/null)" >"$state/$_name.pid"
    await "$_name" "$_patience" "$@" "$state/$_name.log" && return
    echo "hint: its output is in $state/$_name.log" >&2
    stop "$_name" 5
    return 1
}

# Names those of these variables that have no value.
expect() {
    local _name
    for _name; do
        [[ -n ${!_name-} ]] || echo "warning: $_name is required, and has no value" >&2
    done
}
