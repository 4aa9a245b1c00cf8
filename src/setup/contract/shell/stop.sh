state=$root/harness/.run

# Succeeds if the service $1 is running, and sets _group to its process group.
is_running() {
    local _started _now
    [[ -f $state/$1.pid ]] && read -r _group _started <"$state/$1.pid" && [[ $_group =~ ^[1-9][0-9]+$ ]] || return
    # The system reuses process ids, so the start time must match too.
    read -r _now < <(LC_ALL=C TZ=UTC ps -o lstart= -p "$_group" 2>/dev/null) || _now=$_started
    [[ $_now == "$_started" ]] && kill -0 -- "-$_group" 2>/dev/null
}

# Stops the service $1 and its child processes, with $2 seconds between TERM and KILL.
stop() {
    local _group _end=$((SECONDS + $2))
    if is_running "$1"; then
        kill -TERM -- "-$_group" 2>/dev/null || true
        while kill -0 -- "-$_group" 2>/dev/null && ((SECONDS < _end)); do sleep 0.1; done
        kill -KILL -- "-$_group" 2>/dev/null || true
        echo "stopped $1"
    fi
    rm -f "$state/$1.pid"
}
