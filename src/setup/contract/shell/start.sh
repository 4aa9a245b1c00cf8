# Runs the command $3 in the background as the service $1. Then waits up to $2 seconds until it
# passes the check in the remaining arguments.
start() {
    local _name=$1 _timeout=$2 _command=$3 _group
    shift 3
    if is_running "$_name"; then
        echo "$_name is already running"
        return
    elif [[ $1 == tcp || $1 == http ]] && is_up "$@"; then
        echo "error: something else already answers on the port of $_name" >&2
        return 1
    fi
    (umask 077 && mkdir -p "$state" && echo '*' >"$state/.gitignore" && : >"$state/$_name.log")
    # With job control on, the command gets its own process group.
    set -m
    PYTHONUNBUFFERED=${PYTHONUNBUFFERED-1} nohup sh -c "$_command" </dev/null >"$state/$_name.log" 2>&1 &
    _group=$!
    set +m
    disown
    echo "$_group $(LC_ALL=C TZ=UTC ps -o lstart= -p "$_group" 2>/dev/null)" >"$state/$_name.pid"
    await "$_name" "$_timeout" "$@" "$state/$_name.log" && return
    echo "hint: its output is in $state/$_name.log" >&2
    stop "$_name" 5
    return 1
}

# Prints a warning for each of the named variables that has no value.
warn_if_unset() {
    local _name
    for _name; do
        [[ -n ${!_name-} ]] || echo "warning: $_name is required, and has no value" >&2
    done
}
